import type { Answer } from "../api/types";

export type Grant = Answer<"GET /connections/{connection}/grants">["grants"][number];

export const subjectOf = ({ user, schema, table }: Grant): string => JSON.stringify([user, schema, table]);

/** `theirs` with the changes that lead from `base` to `mine`. Where both have changed a grant, theirs holds. */
export function rebased(base: Grant[], mine: Grant[], theirs: Grant[]): Grant[] {
  const bySubject = (grants: Grant[]) => new Map(grants.map((it) => [subjectOf(it), it]));
  const [was, own, other] = [bySubject(base), bySubject(mine), bySubject(theirs)];
  return [...new Set([...other.keys(), ...own.keys()])].flatMap((subject) => {
    const isChangedByThem = other.get(subject)?.permission !== was.get(subject)?.permission;
    return (isChangedByThem ? other : own).get(subject) ?? [];
  });
}
