import { Alert, Badge, Stack, Text } from "@mantine/core";
import type { Answer } from "../api/types";
import { t } from "../i18n";
import { forScreen } from "../ui/advice";
import { DataTable } from "../ui/DataTable";
import { Section } from "../ui/Page";
import { describe } from "../ui/states";
import { Counts, RowText } from "./parts";

type Report = Answer<"POST /flows/{flow}/dry-run">;
type Write = Report["writes"][string];

const COLORS = { inserted: "teal", updated: "blue", deleted: "red" };

const Skipped = () => <Text c="dimmed">{t("It would be skipped, since its inputs are empty.")}</Text>;

function ExportForecast({ file }: { file: Report["exports"][string] }) {
  if (file.rows === null) return <Skipped />;
  return (
    <>
      <Counts counts={[[t("Rows"), file.rows]]} />
      {file.examples.map((row, index) => (
        <RowText key={index} row={row} />
      ))}
    </>
  );
}

function WriteForecast({ write }: { write: Write }) {
  if (write.rows_before === null) return <Skipped />;
  const titles = { inserted: t("Inserted"), updated: t("Updated"), deleted: t("Deleted") };
  const statements = [...write.pre_sql, ...write.ddl, ...write.post_sql];
  return (
    <>
      <Counts
        counts={[
          [t("Rows now"), write.rows_before],
          [titles.inserted, write.inserted],
          [titles.updated, write.updated],
          [titles.deleted, write.deleted],
          [t("Unchanged"), write.unchanged],
        ]}
      />
      {statements.length > 0 && <pre className="log">{statements.join(";\n")}</pre>}
      {write.examples.length > 0 && (
        <DataTable
          rows={write.examples}
          keyOf={(it) => write.examples.indexOf(it)}
          empty={null}
          columns={[
            {
              title: t("Change"),
              width: 110,
              cell: (it) => <Badge color={COLORS[it.change]}>{titles[it.change]}</Badge>,
            },
            { title: t("Example"), cell: (it) => <RowText row={it.row} before={it.before} /> },
          ]}
        />
      )}
    </>
  );
}

export function DryRun({ report }: { report: Report }) {
  const remarks = [...report.warnings, ...report.bad_rows.map(({ node, reason }) => ({ node, message: reason }))];
  return (
    <Stack>
      <Text c="dimmed">{t("This is what a run would do now. Nothing was changed.")}</Text>
      {report.error && (
        <Alert color="red">
          <div className="message">{forScreen(report.error)}</div>
        </Alert>
      )}
      {remarks.length > 0 && (
        <Alert color="yellow">
          <div className="message">{remarks.map(describe).join("\n")}</div>
        </Alert>
      )}
      {Object.entries(report.writes).map(([node, write]) => (
        <Section key={node} title={node} actions={<span className="dimmed">{write.target}</span>}>
          <WriteForecast write={write} />
        </Section>
      ))}
      {Object.entries(report.exports).map(([node, file]) => (
        <Section key={node} title={node} actions={<span className="dimmed">{file.target}</span>}>
          <ExportForecast file={file} />
        </Section>
      ))}
    </Stack>
  );
}
