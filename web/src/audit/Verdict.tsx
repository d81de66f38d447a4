import { Alert, Badge, Stack, Text } from "@mantine/core";
import { IconTool } from "@tabler/icons-react";
import type { Answer } from "../api/types";
import { t } from "../i18n";
import { ActionButton, type Act } from "../ui/actions";
import { forScreen } from "../ui/advice";
import { DataTable } from "../ui/DataTable";
import { Section } from "../ui/Page";
import { Counts, RowText } from "./parts";

const KINDS = ["missing", "extra", "different", "repeated"] as const;

export function Verdict({ verdict, repair }: { verdict: Answer<"POST /flows/{flow}/verify">; repair: Act }) {
  const titles = { missing: t("Missing"), extra: t("Extra"), different: t("Different"), repeated: t("Repeated") };
  return (
    <Stack>
      {verdict.equal && <Alert color="teal">{t("Each table holds just what the flow would produce.")}</Alert>}
      {!verdict.equal && (
        <Alert color="yellow" title={t("The tables differ from what the flow would produce.")}>
          {verdict.repair_obstacle ? (
            forScreen(verdict.repair_obstacle)
          ) : (
            <ActionButton size="xs" icon={IconTool} act={repair}>
              {t("Repair")}
            </ActionButton>
          )}
        </Alert>
      )}
      {verdict.writes.map((write) => {
        const keys = KINDS.flatMap((kind) => write[kind].keys.map((key) => ({ kind, key })));
        return (
          <Section key={write.node} title={write.node} actions={<span className="dimmed">{write.target}</span>}>
            <Counts
              counts={[
                [t("Rows of the flow"), write.rows],
                [t("Rows of the table"), write.table_rows],
                ...KINDS.map((kind): [string, number] => [titles[kind], write[kind].count]),
              ]}
            />
            {keys.length > 0 && (
              <DataTable
                rows={keys}
                keyOf={(_, index) => index}
                empty={null}
                columns={[
                  { title: t("Difference"), width: 110, cell: (it) => <Badge color="orange">{titles[it.kind]}</Badge> },
                  { title: t("Key"), cell: (it) => <RowText row={it.key} /> },
                ]}
              />
            )}
            {keys.length > 0 && KINDS.some((kind) => write[kind].keys.length < write[kind].count) && (
              <Text size="xs" c="dimmed">
                {t("These are examples. The counts above cover every row.")}
              </Text>
            )}
          </Section>
        );
      })}
    </Stack>
  );
}
