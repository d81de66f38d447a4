import { Alert, Group, Progress, SimpleGrid, Text } from "@mantine/core";
import {
  IconAlertTriangle,
  IconBuildingWarehouse,
  IconCircleXFilled,
  IconHourglass,
  IconPlayerPlay,
  IconPlayerStop,
  IconShieldCheck,
  IconTrash,
  IconRestore,
} from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { useNavigate, useParams } from "react-router";
import { useApi, useUser } from "../api/queries";
import type { RunReport } from "../api/types";
import { undoRun } from "../audit/commands";
import { t } from "../i18n";
import { formatClock, formatCompact, formatCount, formatSeconds, formatTime } from "../i18n/format";
import { Chart } from "../runs/Chart";
import { dropBatch, stopRun } from "../runs/commands";
import { ExportLink } from "../runs/ExportLink";
import { MartFiles } from "../runs/MartFiles";
import { causeOf, FlowOfRun, outcomeOf } from "../runs/RunHistory";
import { runAgain } from "../runs/start";
import { useLiveRun, type LiveRun } from "../runs/useLiveRun";
import { describeWaiting } from "../runs/waiting";
import { ActionButton } from "../ui/actions";
import { DataTable, PAGE_SIZE, Pages } from "../ui/DataTable";
import { StatusBadge } from "../ui/marks";
import { Facts, Page, PageTabs, Section, TextLink, to, usePageNumber } from "../ui/Page";
import { describe, Empty, Loaded, withoutPlace } from "../ui/states";

function RateChart({ live: { samples, report, isLive } }: { live: LiveRun }) {
  const start = Date.parse(report?.started ?? "");
  const counts = [
    { time: 0, read: 0, written: 0 },
    ...samples.map((it) => ({ ...it, time: (Date.parse(it.time) - start) / 1000 })),
  ];
  const points = counts.slice(1).flatMap(({ time, read, written }, index) => {
    const before = counts[index] ?? { time, read, written };
    // Counts fall when a run starts again with wider types.
    const rate = (rows: number) => Math.max(rows, 0) / (time - before.time);
    return time > before.time
      ? [{ time, read: rate(read - before.read), written: rate(written - before.written) }]
      : [];
  });
  return (
    <Chart
      title={t("Rows per second")}
      otherwise={isLive ? t("Waiting for the first rows") : t("The run was too short for a chart.")}
      points={points}
      lines={[
        { key: "read", title: t("Rows read") },
        { key: "written", title: t("Rows written") },
      ]}
      formatTime={formatSeconds}
      formatValue={formatCompact}
    />
  );
}

function NodeTimes({ live: { report, rowsByNode } }: { live: LiveRun }) {
  const outcomes = new Map(Object.entries(report?.nodes ?? {}));
  const rows = [...new Set([...outcomes.keys(), ...rowsByNode.keys()])].map((id) => ({ id, ...outcomes.get(id) }));
  if (rows.length === 0) return null;
  const longest = Math.max(...rows.map((it) => it.seconds ?? 0));
  return (
    <Section title={t("Time per node")}>
      <DataTable
        rows={rows}
        keyOf={(it) => it.id}
        columns={[
          {
            title: t("Node"),
            cell: ({ id, status }) => (
              <Group gap="xs">
                {id}
                {status && status !== "success" && <StatusBadge status={status} />}
              </Group>
            ),
          },
          { title: t("Rows"), isNumber: true, cell: (it) => formatCount(rowsByNode.get(it.id)) },
          rows.some((it) => it.rejected) && {
            title: t("Rejected"),
            isNumber: true,
            cell: (it) => formatCount(it.rejected),
          },
          { title: t("Took"), isNumber: true, cell: (it) => formatSeconds(it.seconds) },
          {
            cell: ({ seconds }) =>
              seconds != null && <Progress aria-hidden w={110} value={(100 * seconds) / (longest || 1)} />,
          },
        ]}
      />
      <div className="help">
        {t("Nodes with no time of their own are computed together, within the time of their output.")}
      </div>
    </Section>
  );
}

function Log({ run, isLive }: { run: number; isLive: boolean }) {
  return (
    <Loaded query={useApi("GET /runs/{run}/log", { run }, { refetchInterval: isLive && 1000 })}>
      {({ lines }) => (
        <pre className="panel log" tabIndex={0}>
          {lines.map(({ time, message }, index) => (
            <div key={index}>
              <span className="dimmed">{formatClock(time)}</span> {message}
            </div>
          ))}
        </pre>
      )}
    </Loaded>
  );
}

function Rejects({ run }: { run: number }) {
  const [page, setPage] = usePageNumber();
  const query = useApi(
    "GET /runs/{run}/rejects",
    { run, query: { offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE } },
    { placeholderData: keepPreviousData },
  );
  return (
    <Loaded query={query}>
      {({ rejects, total }) => (
        <>
          <DataTable
            rows={rejects}
            keyOf={(_, index) => index}
            empty={<Empty icon={IconShieldCheck} title={t("No rows were rejected")} />}
            columns={[
              { title: t("Node"), width: 140, cell: (it) => it.node },
              { title: t("Reason"), width: "38%", cell: (it) => <span className="message">{it.reason}</span> },
              { title: t("Row"), cell: (it) => <code className="message">{it.row}</code> },
            ]}
          />
          <Pages total={total} page={page} onChange={setPage} />
        </>
      )}
    </Loaded>
  );
}

function Written({ run }: { run: number }) {
  const { canEdit } = useUser();
  return (
    <Loaded query={useApi("GET /runs/{run}/files", { run })}>
      {({ batches }) =>
        batches.length === 0 ? (
          <div className="panel">
            <Empty
              icon={IconBuildingWarehouse}
              title={t("The mart has no batch of this run")}
              text={t("It wrote none, or its batch has been dropped.")}
            />
          </div>
        ) : (
          batches.map(({ table, batch, files }) => (
            <Section
              key={`${table} ${batch}`}
              title={t("Batch {{batch}} of {{table}}", { batch, table })}
              actions={
                <Group fz="sm">
                  <TextLink to={to("mart", table)}>{t("Open the table")}</TextLink>
                  {canEdit && (
                    <ActionButton size="xs" icon={IconTrash} act={() => dropBatch(table, batch)}>
                      {t("Drop batch")}
                    </ActionButton>
                  )}
                </Group>
              }
            >
              <MartFiles files={files} />
            </Section>
          ))
        )
      }
    </Loaded>
  );
}

function Report({ report, live }: { report: RunReport; live: LiveRun }) {
  const { run, error, warnings } = report;
  const sample = live.isLive ? live.samples.at(-1) : undefined;
  const rejected = Object.values(report.nodes).reduce((sum, it) => sum + it.rejected, 0);
  const seconds = report.seconds ?? (sample && (Date.parse(sample.time) - Date.parse(report.started ?? "")) / 1000);
  const files = Object.entries(report.nodes).flatMap(([node, { file }]) =>
    file === null ? (
      []
    ) : (
      <div key={node}>
        <ExportLink run={run} node={node} file={file} />
      </div>
    ),
  );
  return (
    <>
      <Facts
        facts={[
          [t("Flow"), <FlowOfRun run={report} />],
          report.node !== null && [t("Output"), report.node],
          [t("Started by"), causeOf(report)],
          [t("Started"), report.started ? formatTime(report.started, { second: "2-digit" }) : t("Not yet")],
          [t("Waited"), formatSeconds(report.waited_seconds)],
          [t("Took"), formatSeconds(seconds)],
          sample !== undefined && [t("Rows read"), formatCount(sample.read)],
          [t("Rows written"), formatCount(sample?.written ?? report.rows_written)],
          report.undone !== null && [t("Undone"), formatTime(report.undone, { second: "2-digit" })],
          report.logical_time !== null && [t("Logical time"), formatTime(report.logical_time, { second: "2-digit" })],
          report.params.length > 0 && [
            t("Parameters"),
            <span className="message">
              {report.params.map((it) => (report.params_hidden ? `${it}=•••` : it)).join("\n")}
            </span>,
          ],
          report.full_refresh && [t("Full refresh"), t("Yes")],
          report.force && [t("Force"), t("Yes")],
          files.length > 0 && [t("Exported files"), files],
        ]}
      />
      {report.waiting && (
        <Alert color="blue" role="status" flex="none" icon={<IconHourglass size={18} />}>
          {describeWaiting(report.waiting)}{" "}
          {report.waiting.run !== null && <TextLink to={to("runs", report.waiting.run)}>{t("Open that run")}</TextLink>}
        </Alert>
      )}
      {report.status === "running" && (
        <Progress
          aria-label={t("Progress")}
          flex="none"
          animated
          value={sample?.expected ? Math.min((100 * sample.read) / sample.expected, 100) : 100}
        />
      )}
      {error && report.status === "failed" && (
        <Alert
          color="red"
          flex="none"
          icon={<IconCircleXFilled size={18} />}
          title={error.node ? t("It failed at {{node}}", { node: error.node }) : undefined}
        >
          <Text size="sm" className="message">
            {withoutPlace(error)}
          </Text>
        </Alert>
      )}
      {warnings.length > 0 && (
        <Alert color="yellow" role="note" flex="none" icon={<IconAlertTriangle size={18} />}>
          <Text size="sm" className="message">
            {warnings.map(describe).join("\n")}
          </Text>
        </Alert>
      )}
      <PageTabs
        tabs={[
          {
            id: "overview",
            title: t("Overview"),
            content: (
              <SimpleGrid cols={{ base: 1, md: 2 }}>
                <RateChart live={live} />
                <NodeTimes live={live} />
              </SimpleGrid>
            ),
          },
          { id: "log", title: t("Log"), content: <Log run={run} isLive={live.isLive} /> },
          {
            id: "rejects",
            title: t("Rejected rows") + (rejected > 0 ? ` (${formatCount(rejected)})` : ""),
            content: <Rejects run={run} />,
          },
          { id: "files", title: t("Mart files"), content: <Written run={run} /> },
        ]}
      />
    </>
  );
}

export function RunPage() {
  const run = Number(useParams().run);
  const live = useLiveRun(run);
  const { report } = live;
  const navigate = useNavigate();
  const again = async (earlier: RunReport) => navigate(to("runs", (await runAgain(earlier)).run));
  const action = live.isLive ? (
    <ActionButton icon={IconPlayerStop} act={() => stopRun(run)}>
      {t("Stop")}
    </ActionButton>
  ) : (
    report && (
      <Group gap="xs">
        {report.can_undo && (
          <ActionButton icon={IconRestore} act={() => undoRun(run)}>
            {t("Undo run")}
          </ActionButton>
        )}
        {!report.flow_deleted && !report.params_hidden && (
          <ActionButton icon={IconPlayerPlay} act={() => again(report)}>
            {t("Run again")}
          </ActionButton>
        )}
      </Group>
    )
  );
  return (
    <Page
      title={`#${run}`}
      parent={{ title: t("Runs"), to: "/runs" }}
      badge={report && <StatusBadge status={outcomeOf(report)} />}
      actions={useUser().canEdit && action}
    >
      <Loaded query={live.query}>{(data) => <Report key={run} report={data} live={live} />}</Loaded>
    </Page>
  );
}
