import { Group, Loader, Stack, Text, UnstyledButton } from "@mantine/core";
import { IconAlertTriangleFilled, IconCircleCheck, IconInfoCircle } from "@tabler/icons-react";
import type { Problem } from "../api/types";
import type { Editing } from "../flow/useOpenFlow";
import { t } from "../i18n";
import { forScreen } from "../ui/advice";
import { Prose } from "../ui/marks";
import { Failure } from "../ui/states";

export type Finding = Pick<Problem, "node" | "message"> & Partial<Problem>;

/** The whole flow's mistakes and warnings. */
export function Findings({ editing, onPick }: { editing: Editing; onPick: (finding: Finding) => void }) {
  const { problems, isChecking, checkError, scope } = editing;
  const denied = scope.check?.denied ?? [];
  const item = (isMistake: boolean) => (finding: Finding, index: number) => (
    <UnstyledButton key={index} className="finding" onClick={() => onPick(finding)}>
      {isMistake ? (
        <IconAlertTriangleFilled size={16} color="var(--mistake-mark)" />
      ) : (
        <IconInfoCircle size={16} className="dimmed" />
      )}
      <div className="message">
        <b>{[finding.node, finding.setting].filter(Boolean).join(" · ")}</b>{" "}
        {finding.line && <span className="dimmed">{t("line {{line}}", { line: finding.line })}</span>}
        <div>
          <Prose text={forScreen(finding.message)} />
        </div>
      </div>
    </UnstyledButton>
  );
  return (
    <Stack component="section" aria-label={t("Check")} aria-busy={isChecking} gap={4}>
      {checkError ? (
        <Failure error={checkError} title={t("The flow could not be checked")} />
      ) : (
        <Group gap={8} px={6} py={4}>
          {scope.check && problems.length === 0 && <IconCircleCheck size={16} color="var(--mantine-color-teal-6)" />}
          <Text size="sm" fw={600}>
            {!scope.check
              ? t("Checking")
              : problems.length === 0
                ? t("No mistakes")
                : t("{{count, number}} mistakes", { count: problems.length })}
          </Text>
          {isChecking && <Loader size={12} />}
        </Group>
      )}
      {problems.map(item(true))}
      {denied.length > 0 && (
        <Text size="xs" c="dimmed" px={6}>
          {t("You lack the rights to check these nodes: {{nodes}}.", { nodes: denied.join(", ") })}
        </Text>
      )}
      {scope.check?.warnings.map(item(false))}
    </Stack>
  );
}
