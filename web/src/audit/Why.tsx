import { Badge, Group, Stack, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { call } from "../api/client";
import type { Answer } from "../api/types";
import { t } from "../i18n";
import { formatCount, formatRows } from "../i18n/format";
import { DataTable } from "../ui/DataTable";
import { Form } from "../ui/dialogs";
import { Section } from "../ui/Page";
import { RowText } from "./parts";

type Trail = Answer<"POST /flows/{flow}/why">["inputs"][number];

function Outcome({ step }: { step: Trail["steps"][number] }) {
  if (!step.followed) return <Badge color="gray">{t("Cannot be followed")}</Badge>;
  return (
    <Group gap={4}>
      {step.dropped > 0 && <Badge color="red">{t("Dropped {{rows}}", { rows: formatRows(step.dropped) })}</Badge>}
      {step.multiplied > 0 && (
        <Badge color="orange">{t("Multiplied {{rows}}", { rows: formatRows(step.multiplied) })}</Badge>
      )}
      {step.dropped + step.multiplied === 0 && <Badge color="teal">{t("Passed")}</Badge>}
    </Group>
  );
}

export function Why({ flow, text }: { flow: string; text: string }) {
  const [trails, setTrails] = useState<Trail[]>([]);
  return (
    <Stack>
      <Form
        verb={t("Follow the rows")}
        initial={{ where: "" }}
        fields={({ where }, set) => (
          <TextInput
            data-autofocus
            required
            label={t("Input rows where")}
            placeholder="id = 42"
            value={where}
            onChange={(event) => set({ where: event.currentTarget.value })}
          />
        )}
        submit={async ({ where }) => {
          setTrails([]);
          setTrails((await call("POST /flows/{flow}/why", { flow, body: { where, text } })).inputs);
        }}
      />
      {trails.map((trail) => (
        <Section
          key={trail.node}
          title={trail.node}
          actions={<span className="dimmed">{formatRows(trail.matched)}</span>}
        >
          {trail.rows.map((row, index) => (
            <RowText key={index} row={row} />
          ))}
          {trail.behind_cursor > 0 && (
            <Text c="var(--mistake)">
              {t("The cursor has passed {{rows}}, which the next run will not read.", {
                rows: formatRows(trail.behind_cursor),
              })}
            </Text>
          )}
          <DataTable
            rows={trail.steps}
            keyOf={(it) => it.node}
            empty={<Text c="dimmed">{t("Nothing matches.")}</Text>}
            columns={[
              { title: t("Node"), cell: (it) => it.node },
              { title: t("Outcome"), cell: (it) => <Outcome step={it} /> },
              { title: t("Rows"), isNumber: true, cell: (it) => formatCount(it.followed ? it.became : null) },
              { title: t("Condition"), cell: (it) => it.dropped + it.multiplied > 0 && <code>{it.condition}</code> },
            ]}
          />
        </Section>
      ))}
    </Stack>
  );
}
