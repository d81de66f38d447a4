import { Input, Text } from "@mantine/core";
import { call, hasStatus } from "../api/client";
import { useApi } from "../api/queries";
import type { FlowFile } from "../api/types";
import { t } from "../i18n";
import { confirm, openForm } from "../ui/dialogs";
import { Picker } from "../ui/Picker";
import { mayTakeOver } from "./ownership";
import { askingToReplace } from "./takenTable";

function FlowName({ name, onChange }: { name: string; onChange: (name: string) => void }) {
  const flows = useApi("GET /flows", { query: { limit: 1000 } }).data?.flows ?? [];
  return (
    <Input.Wrapper label={t("Name")}>
      <Picker
        creates
        isFirst
        size="sm"
        label={t("Name")}
        value={name}
        options={flows.map((it) => ({ value: it.name }))}
        onChange={(next = "") => onChange(next)}
      />
    </Input.Wrapper>
  );
}

async function saveUnder(flow: string, text: string, knownVersion: string): Promise<FlowFile | undefined> {
  const existing = await call("GET /flows/{flow}", { flow }).catch((error: unknown) => {
    if (!hasStatus(error, 404)) throw error;
  });
  if (!existing)
    return askingToReplace((replace) => call("POST /flows", { body: { name: flow, text }, query: { replace } }));
  const { version } = existing;
  const question = t("That flow differs from the one that you opened. Its text would be replaced by yours.");
  const mayReplace =
    version === knownVersion || (await confirm(t("Replace {{name}}?", { name: flow }), question, t("Overwrite it")));
  return mayReplace && (await mayTakeOver(flow))
    ? askingToReplace((replace) => call("PUT /flows/{flow}", { flow, body: { text, version }, query: { replace } }))
    : undefined;
}

/**
 * Asks where to save a flow whose file has gone, and gives the file that it wrote, if any. A flow that is still at
 * `knownVersion` is taken for the renamed file.
 */
export function saveAs(suggestion: string, text: string, knownVersion: string): Promise<FlowFile | undefined> {
  return new Promise((resolve) =>
    openForm({
      title: t("Save under a name"),
      verb: t("Save"),
      initial: { name: suggestion },
      fields: ({ name }, set) => (
        <>
          <Text size="sm">
            {t("The flow has been renamed or deleted. Pick its new name, or type a free one to make a new flow.")}
          </Text>
          <FlowName name={name} onChange={(next) => set({ name: next })} />
        </>
      ),
      submit: async ({ name }) => resolve(await saveUnder(name.trim(), text, knownVersion)),
      onClose: () => resolve(undefined),
    }),
  );
}
