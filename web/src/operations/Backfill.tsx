import { Checkbox, Group, Select, Stack, Text, TextInput } from "@mantine/core";
import { IconHistoryToggle } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { call } from "../api/client";
import { useApi } from "../api/queries";
import type { Schemas } from "../api/routes";
import { t } from "../i18n";
import { formatTime } from "../i18n/format";
import { titleOf } from "../i18n/titles";
import { ActionButton } from "../ui/actions";
import { isGoing } from "../ui/marks";
import { to, useParameter } from "../ui/Page";
import { Loaded } from "../ui/states";
import "./operations.css";

type Period = Schemas["Period"];

/** For each length, how many characters of a period's local time name its block of the calendar, and which its cell. */
const LAYOUTS = {
  hour: { block: 10, cell: [11, 13], title: { year: "numeric", month: "long", day: "numeric" } },
  day: { block: 7, cell: [8, 10], title: { year: "numeric", month: "long" } },
  week: { block: 7, cell: [8, 10], title: { year: "numeric", month: "long" } },
  month: { block: 4, cell: [5, 7], title: { year: "numeric" } },
} as const;
type Length = keyof typeof LAYOUTS;

/** A period's local time is shown as it is, with only the parts that are added to these. */
const NO_PARTS = {
  year: undefined,
  month: undefined,
  day: undefined,
  hour: undefined,
  minute: undefined,
  timeZoneName: undefined,
  timeZone: "UTC",
};
/** Seven days from a Monday on, which head the columns. */
const WEEK = [1, 2, 3, 4, 5, 6, 7].map((day) => `2024-01-0${day}T00:00:00Z`);
const MOST_SHOWN = 2000;
const daysAgo = (count: number) => new Date(Date.now() - count * 86_400_000).toISOString().slice(0, 10);

function stateOf({ status, in_doubt, future }: Period): string {
  if (future) return t("Not begun yet");
  if (in_doubt) return t("May be loaded");
  return status ? titleOf("status", status) : t("Not run");
}

function PeriodCell({ period, every, isFirst }: { period: Period; every: Length; isFirst: boolean }) {
  const weekday = (new Date(period.local + "Z").getUTCDay() + 6) % 7;
  const label = `${period.local.slice(0, every === "hour" ? 16 : 10).replace("T", " ")}: ${stateOf(period)}`;
  const props = {
    className: "period",
    "data-future": period.future || undefined,
    "data-status": period.in_doubt ? "doubt" : period.status,
    style: every === "day" && isFirst ? { gridColumnStart: weekday + 1 } : undefined,
    title: label,
    "aria-label": label,
    children: Number(period.local.slice(...LAYOUTS[every].cell)),
  };
  return period.run ? <Link to={to("runs", period.run)} {...props} /> : <span role="img" {...props} />;
}

function Calendar({ periods, every }: { periods: Period[]; every: Length }) {
  const blocks = Map.groupBy(periods.slice(0, MOST_SHOWN), (it) => it.local.slice(0, LAYOUTS[every].block));
  return (
    <Group align="flex-start">
      {[...blocks].map(([key, own]) => (
        <Stack key={key} className="panel padded" gap={6}>
          <Text size="sm" fw={600}>
            {formatTime(`${own[0]?.local}Z`, { ...NO_PARTS, ...LAYOUTS[every].title })}
          </Text>
          <div className="calendar" data-every={every}>
            {every === "day" &&
              WEEK.map((day) => (
                <Text key={day} size="xs" c="dimmed" ta="center" aria-hidden>
                  {formatTime(day, { ...NO_PARTS, weekday: "narrow" })}
                </Text>
              ))}
            {own.map((period, index) => (
              <PeriodCell key={period.now} period={period} every={every} isFirst={index === 0} />
            ))}
          </div>
        </Stack>
      ))}
    </Group>
  );
}

/** Shows a range of a flow's periods as a calendar, and runs those that have not succeeded. A reader gets no `save`. */
export function Backfill({ flow, save }: { flow: string; save?: () => Promise<boolean> }) {
  const [start, setStart] = useParameter("from", daysAgo(30));
  const [end, setEnd] = useParameter("to", daysAgo(1));
  const [length, setLength] = useParameter("every", "day");
  const [again, setAgain] = useState(false);
  const every = Object.hasOwn(LAYOUTS, length) ? (length as Length) : "day";
  const body = { from: start, to: end, every };
  const query = useApi(
    "POST /flows/{flow}/periods",
    { flow, body },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => (state.data?.periods.some((it) => isGoing(it.status ?? undefined)) ? 500 : 5000),
    },
  );
  const periods = query.data?.periods ?? [];
  const begun = periods.filter((it) => !it.future).length;
  const done = periods.filter((it) => it.status === "success").length;
  const run = async () => {
    if (!(await save?.())) return;
    await call("POST /flows/{flow}/backfill", { flow, body: { ...body, again } });
    setAgain(false);
    await query.refetch();
  };
  const lengths = { hour: t("An hour"), day: t("A day"), week: t("A week"), month: t("A month") };
  return (
    <>
      <Text size="sm" c="dimmed">
        {t(
          "Each period is one run, with its start as the logical time. Cursors stay as they are, and scheduled runs go first.",
        )}
      </Text>
      <Group align="flex-end">
        <TextInput
          type="date"
          label={t("First day")}
          value={start}
          onChange={(event) => setStart(event.currentTarget.value)}
        />
        <TextInput
          type="date"
          label={t("Last day")}
          value={end}
          onChange={(event) => setEnd(event.currentTarget.value)}
        />
        <Select
          w={130}
          label={t("Period")}
          data={Object.entries(lengths).map(([value, label]) => ({ value, label }))}
          value={every}
          onChange={setLength}
        />
        {save && (
          <>
            <Checkbox
              mb={8}
              label={t("Also those that have succeeded")}
              checked={again}
              onChange={(event) => setAgain(event.currentTarget.checked)}
            />
            <ActionButton variant="filled" icon={IconHistoryToggle} disabled={begun === (again ? 0 : done)} act={run}>
              {t("Run the periods")}
            </ActionButton>
          </>
        )}
      </Group>
      <Loaded query={query}>
        {() => (
          <>
            <Text role="status" size="sm">
              {t("{{done}} of {{all}} periods have succeeded", { done, all: begun })}
            </Text>
            <Calendar periods={periods} every={every} />
            {periods.length > MOST_SHOWN && <Text c="dimmed">{t("The later periods are not shown.")}</Text>}
          </>
        )}
      </Loaded>
    </>
  );
}
