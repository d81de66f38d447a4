import { Group, Text } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { useApi, WATCHED } from "../api/queries";
import { t } from "../i18n";
import { ExportLink } from "../runs/ExportLink";
import { Time } from "../ui/marks";
import { stemsFrom } from "./drawing";

/** A link to the file that an export wrote in the latest of its flow's recent runs that has one. */
export function ExportedFile({ flow, node }: { flow: string; node: string }) {
  const runs = useApi("GET /runs", { query: { flow, status: "success", limit: 20 } }, WATCHED).data?.runs ?? [];
  const filesOf = (run: (typeof runs)[number]) =>
    Object.entries(run.nodes).flatMap(([id, { file }]) => (file && stemsFrom(id, node) ? [{ id, file }] : []));
  const latest = runs.find((run) => filesOf(run).length > 0);
  if (!latest) return null;
  return (
    <section aria-label={t("Exported file")} className="panel exported">
      {filesOf(latest).map(({ id, file }) => (
        <Group key={id} gap={6} wrap="nowrap">
          <IconDownload size={15} className="dimmed" />
          <ExportLink run={latest.run} node={id} file={file} />
          <Text size="xs" c="dimmed" ml="auto">
            <Time at={latest.finished} />
          </Text>
        </Group>
      ))}
    </section>
  );
}
