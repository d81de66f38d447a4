import { Checkbox, Group, Text, TextInput } from "@mantine/core";
import { IconPlayerTrackNext } from "@tabler/icons-react";
import { useState } from "react";
import { call } from "../api/client";
import type { Answer } from "../api/types";
import { t } from "../i18n";
import { ActionButton } from "../ui/actions";
import { DataTable } from "../ui/DataTable";
import { cellsOf, rowOf } from "./rejectCells";

type Reject = Answer<"GET /runs/{run}/rejects">["rejects"][number];

/** One node's rejected rows, with a box for each value. Editing a row chooses it for the replay. */
export function RejectsGrid({ run, node, rejects }: { run: number; node: string; rejects: Reject[] }) {
  const [edits, setEdits] = useState(new Map<number, Map<string, string>>());
  // Forcing is offered once a replay has been refused, and holds for one replay.
  const [force, setForce] = useState<boolean>();
  const cells = new Map(rejects.map((it) => [it.number, cellsOf(it.row)]));
  const names = [...new Set([...cells.values()].flatMap((it) => [...(it?.keys() ?? [])]))];
  const chosen = rejects.filter((it) => edits.has(it.number));
  const choose = (numbers: number[], isChosen: boolean) => {
    const next = new Map(edits);
    for (const number of numbers) {
      if (isChosen) next.set(number, edits.get(number) ?? new Map<string, string>());
      else next.delete(number);
    }
    setEdits(next);
  };
  const replay = async () => {
    const rows = chosen.map(({ number, row }) => ({ number, row: rowOf(row, edits.get(number)) }));
    const { runs } = await call("POST /runs/{run}/replay", { run, body: { rows, force } }).catch((error: unknown) => {
      setForce(false);
      throw error;
    });
    setForce(undefined);
    setEdits(new Map());
    const again = runs.flatMap((it) => Object.values(it.nodes)).some((it) => it.rejected > 0);
    const numbers = runs.map((it) => it.run).join(", ");
    return again
      ? t("Run {{run}} has replayed them, and rejected some again. Its page lists those.", { run: numbers })
      : t("Run {{run}} has replayed them.", { run: numbers });
  };
  const box = (name: string, { number }: Reject) => (
    <TextInput
      size="xs"
      miw={110}
      placeholder={cells.get(number)?.get(name) === "" && !edits.get(number)?.has(name) ? "" : "NULL"}
      aria-label={t("{{name}} of row {{number}}", { name, number })}
      value={edits.get(number)?.get(name) ?? cells.get(number)?.get(name) ?? ""}
      onChange={({ currentTarget: { value } }) =>
        setEdits(new Map(edits).set(number, new Map(edits.get(number)).set(name, value)))
      }
    />
  );
  const reason = (it: Reject) => (
    <Group gap="xs" wrap="nowrap" align="flex-start" miw={260}>
      <Checkbox
        size="xs"
        mt={3}
        aria-label={t("Replay row {{number}}", { number: it.number })}
        checked={edits.has(it.number)}
        onChange={(event) => choose([it.number], event.currentTarget.checked)}
      />
      <span className="message">
        {it.reason} {!cells.get(it.number) && <code>{it.row}</code>}
      </span>
    </Group>
  );
  return (
    <>
      <Group>
        <Text fw={600} flex={1}>
          {node}
        </Text>
        <Checkbox
          label={t("All on this page")}
          checked={chosen.length === rejects.length}
          onChange={(event) =>
            choose(
              rejects.map((it) => it.number),
              event.currentTarget.checked,
            )
          }
        />
        {force !== undefined && (
          <Checkbox label={t("Force")} checked={force} onChange={(event) => setForce(event.currentTarget.checked)} />
        )}
        <ActionButton variant="filled" icon={IconPlayerTrackNext} disabled={chosen.length === 0} act={replay}>
          {t("Replay the chosen rows")}
        </ActionButton>
      </Group>
      <DataTable
        isPaged={false}
        rows={rejects}
        keyOf={(it) => it.number}
        columns={[
          { title: t("Reason"), cell: reason },
          ...names.map((name) => ({ title: name, cell: (it: Reject) => box(name, it) })),
        ]}
      />
    </>
  );
}
