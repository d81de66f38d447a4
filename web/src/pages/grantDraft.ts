import { useState } from "react";
import { call, hasStatus } from "../api/client";
import { useApi, WATCHED } from "../api/queries";
import type { Answer } from "../api/types";
import { t } from "../i18n";
import { tell } from "../ui/actions";
import { useLeaveGuard } from "../ui/useLeaveGuard";
import { rebased, subjectOf, type Grant } from "./grantChanges";

type Saved = Answer<"GET /connections/{connection}/grants">;

/** A connection's grants with their unsaved changes, which outlast a change of tab. */
export function useGrantDraft(connection: string, canManage: boolean) {
  const query = useApi("GET /connections/{connection}/grants", canManage && { connection }, WATCHED);
  const [draft, setDraft] = useState<{ base: Saved; grants: Grant[]; isRebased?: boolean }>();
  const grants = draft?.grants ?? query.data?.grants ?? [];
  const isRepeated = (grant: Grant) => grants.some((it) => it !== grant && subjectOf(it) === subjectOf(grant));
  const isComplete = grants.every((it) => it.user && !isRepeated(it));
  const change = (next: Grant[]) => query.data && setDraft({ base: query.data, ...draft, grants: next });
  const save = async (): Promise<boolean> => {
    if (!draft) return true;
    if (!isComplete) throw new Error(t("Give each grant a user, and remove those that are repeated."));
    let base: Saved;
    try {
      base = await call("PUT /connections/{connection}/grants", {
        connection,
        body: { grants, version: draft.base.version },
      });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      const theirs = await call("GET /connections/{connection}/grants", { connection });
      setDraft({ base: theirs, grants: rebased(draft.base.grants, grants, theirs.grants), isRebased: true });
      return false;
    }
    await query.refetch();
    // What was changed while the server was answering is still to be saved.
    setDraft((latest) => (latest && latest !== draft ? { base, grants: latest.grants } : undefined));
    tell(t("Saved"));
    return true;
  };
  useLeaveGuard({ isDirty: () => draft !== undefined, save });
  return {
    query,
    grants,
    isRepeated,
    change,
    save,
    discard: () => setDraft(undefined),
    isDirty: draft !== undefined,
    isRebased: draft?.isRebased ?? false,
  };
}

export type GrantDraft = ReturnType<typeof useGrantDraft>;
