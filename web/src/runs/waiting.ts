import type { RunReport } from "../api/types";
import { t } from "../i18n";
import { formatTime } from "../i18n/format";

/** What a queued run waits for, in the user's language. */
export function describeWaiting(waiting: RunReport["waiting"] | null): string | undefined {
  if (!waiting) return undefined;
  const values = {
    flow: waiting.flow ?? "",
    run: waiting.run ?? 0,
    time: waiting.until ? formatTime(waiting.until, { second: "2-digit" }) : "",
  };
  return {
    retry_delay: t("It is tried again at {{time}}.", values),
    own_run: t("It waits for run {{run}} of the same flow to end.", values),
    dataset: t("It waits for run {{run}}, which updates the dataset {{flow}}.", values),
    run: t("It waits for run {{run}} of {{flow}} to end, until {{time}}.", values),
    success: t("It waits for {{flow}} to succeed, until {{time}}.", values),
    turn: t("It waits its turn, since the server is at its limit of runs at once."),
  }[waiting.reason];
}
