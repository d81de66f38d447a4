import { Alert, Group } from "@mantine/core";
import { IconDeviceFloppy, IconHistory, IconRefresh } from "@tabler/icons-react";
import { useState } from "react";
import { useParams } from "react-router";
import { call } from "../api/client";
import { refresh, useApi, useUser, WATCHED } from "../api/queries";
import type { DatasetGroup } from "../api/types";
import { FlowContext, useFlowScope } from "../flow/scope";
import { fromJson, same, toJson, type Value } from "../flow/value";
import { ScheduleForm } from "../forms/ScheduleForm";
import { t } from "../i18n";
import { causeOf, outcomeOf } from "../runs/RunHistory";
import { ActionButton } from "../ui/actions";
import { DataTable } from "../ui/DataTable";
import { StatusBadge, Time } from "../ui/marks";
import { Page, PageTabs, TextLink, to } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { useLeaveGuard } from "../ui/useLeaveGuard";
import { DatasetTable, updateGroup } from "./DatasetsPage";

/** The plan as the user has changed it. It belongs to the page, so that it lasts through a change of tab. */
function usePlan(group: DatasetGroup) {
  const saved = fromJson(group.schedule) ?? undefined;
  const [changed, setChanged] = useState<{ value?: Value }>();
  const value = changed ? changed.value : saved;
  const isDirty = () => !same(value, saved);
  const save = async () => {
    await call("PUT /groups/{group}/schedule", {
      group: group.name,
      body: { schedule: toJson(value ?? null) as Record<string, unknown> | null },
    });
    await refresh();
    setChanged((latest) => (latest === changed ? undefined : latest));
    return true;
  };
  useLeaveGuard({ isDirty, save });
  return { value, set: (next?: Value) => setChanged({ value: next }), isDirty, save };
}

function Plan({ group, plan }: { group: DatasetGroup; plan: ReturnType<typeof usePlan> }) {
  const { canEdit } = useUser();
  const scope = useFlowScope();
  if (!group.is_editable) return <Alert>{t("This group's schedule is in millrace.yaml. Change it there.")}</Alert>;
  const save = () => plan.save().then(() => t("Saved"));
  return (
    <FlowContext value={{ ...scope, readOnly: !canEdit }}>
      <ScheduleForm isOfGroup value={plan.value} onChange={plan.set} />
      {canEdit && (
        <Group>
          <ActionButton variant="filled" icon={IconDeviceFloppy} disabled={!plan.isDirty()} act={save}>
            {t("Save")}
          </ActionButton>
        </Group>
      )}
    </FlowContext>
  );
}

function Updates({ group }: { group: string }) {
  return (
    <Loaded query={useApi("GET /groups/{group}/updates", { group }, WATCHED)}>
      {({ updates }) => (
        <DataTable
          rows={updates}
          keyOf={(it) => it.update}
          empty={<Empty icon={IconHistory} title={t("No updates yet")} />}
          columns={[
            { title: t("Started"), cell: (it) => <Time at={it.runs[0]?.queued} /> },
            { title: t("Status"), cell: (it) => <StatusBadge status={it.status} /> },
            { title: t("Started by"), cell: ({ runs: [first] }) => first && causeOf(first) },
            {
              title: t("Datasets"),
              width: "55%",
              cell: ({ runs }) => (
                <Group gap="4px 16px">
                  {runs.map((it) => (
                    <Group key={it.run} gap={6}>
                      <TextLink to={to("runs", it.run)}>{it.flow}</TextLink>
                      {outcomeOf(it) !== "success" && <StatusBadge status={outcomeOf(it)} />}
                    </Group>
                  ))}
                </Group>
              ),
            },
          ]}
        />
      )}
    </Loaded>
  );
}

function GroupTabs({ group }: { group: DatasetGroup }) {
  const plan = usePlan(group);
  return (
    <PageTabs
      tabs={[
        { id: "datasets", title: t("Datasets"), content: <DatasetTable group={group.name} /> },
        { id: "plan", title: t("Update plan"), content: <Plan group={group} plan={plan} /> },
        { id: "history", title: t("History"), content: <Updates group={group.name} /> },
      ]}
    />
  );
}

export function GroupPage() {
  const { group = "" } = useParams();
  const query = useApi("GET /groups/{group}", { group }, WATCHED);
  const update = (
    <ActionButton variant="filled" icon={IconRefresh} act={() => updateGroup(group)}>
      {t("Update now")}
    </ActionButton>
  );
  return (
    <Page
      title={group}
      parent={{ title: t("Groups"), to: "/datasets?tab=groups" }}
      badge={query.data && <StatusBadge status={query.data.status} />}
      actions={useUser().canEdit && update}
    >
      <Loaded query={query}>{(data) => <GroupTabs key={data.name} group={data} />}</Loaded>
    </Page>
  );
}
