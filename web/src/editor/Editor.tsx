import { ActionIcon, Badge, Button, Group, Menu, Stack, Tabs, Title, Tooltip } from "@mantine/core";
import { getHotkeyHandler, useDocumentTitle, useWindowEvent } from "@mantine/hooks";
import {
  IconAdjustments,
  IconAlertTriangleFilled,
  IconArrowBackUp,
  IconArrowForwardUp,
  IconArrowLeft,
  IconChevronDown,
  IconEye,
  IconHelp,
  IconListSearch,
  IconPlayerPlayFilled,
  IconPlayerStopFilled,
  IconRoute,
  IconShieldCheck,
} from "@tabler/icons-react";
import { useState, type ReactNode } from "react";
import { Link } from "react-router";
import { call } from "../api/client";
import type { FlowFile } from "../api/types";
import { askWhy, showDryRun, showVerdict } from "../audit/commands";
import { hasNode } from "../flow/graph";
import { FlowContext } from "../flow/scope";
import { useOpenFlow } from "../flow/useOpenFlow";
import { asDict, asText, entries } from "../flow/value";
import { t } from "../i18n";
import { askRunOptions, stopRun } from "../runs/commands";
import { Following } from "../runs/Following";
import { RunHistory } from "../runs/RunHistory";
import { startRun, type RunOptions } from "../runs/start";
import { useLiveRun } from "../runs/useLiveRun";
import { ActionButton, IconButton, MenuItems, MoreMenu, perform } from "../ui/actions";
import { openDialog } from "../ui/dialogs";
import { backTo, useParameter } from "../ui/Page";
import { CanvasTab } from "./CanvasTab";
import { CommandsContext, useCommands } from "./commands";
import { FileNotice } from "./FileNotice";
import type { Finding } from "./Findings";
import { FlowSchedule, FlowSettings } from "./flowForms";
import { SaveButton } from "./SaveButton";
import { isInDialog, isTyping } from "./shortcuts";
import { YamlTab } from "./YamlTab";
import "./editor.css";

/** `corner` stands at the end of the bar. */
export function Editor({ file, corner }: { file: FlowFile; corner: ReactNode }) {
  useDocumentTitle(`${file.name} · Millrace`);
  const editing = useOpenFlow(file);
  const { open, state, scope, problems } = editing;
  const isPaused = asDict(scope.flow.get("schedule")).get("enabled") === false;
  const commands = useCommands(open);
  const [tab, setTab] = useParameter("tab", "canvas");
  const [line, setLine] = useState<number>();
  const [started, setStarted] = useState(0);
  const [hidden, setHidden] = useState(0);
  const [showsLineage, setShowsLineage] = useState(false);
  const latest = Math.max(started, file.last_run?.run ?? 0);
  const run = useLiveRun(latest > hidden ? latest : undefined);

  const start = async (body: RunOptions = {}) => {
    if (await open.save()) setStarted((await startRun(file.name, body, state.present.text)).run);
  };
  const explain = async () => {
    const { text } = await call("POST /flows/{flow}/explain", { flow: file.name, body: { text: state.present.text } });
    openDialog(t("What runs where"), () => <pre className="log">{text}</pre>, "xl");
  };
  const { text } = state.present;
  const showLineage = () => {
    setShowsLineage(true);
    setTab("canvas");
  };
  const inspections = [
    { label: t("Why is a row missing or repeated?"), icon: IconHelp, act: () => askWhy(file.name, text) },
    { label: t("Lineage"), icon: IconRoute, act: showLineage },
    { label: t("What runs where"), icon: IconListSearch, act: explain },
  ];
  const show = (finding: Finding) => {
    const section = finding.setting?.split(".")[0] ?? "";
    const form =
      section === "schedule"
        ? section
        : ["dataset", "params", "default_output", "engine", "strict"].includes(section) && "settings";
    if (finding.node && hasNode(scope.flow, finding.node)) return commands.select([finding.node]);
    setLine(finding.line ?? undefined);
    setTab(form || "yaml");
  };

  useWindowEvent("keydown", (event) => {
    if (scope.readOnly) return;
    getHotkeyHandler([["mod+S", () => void perform(open.save)]])(event);
    if (isInDialog() || event.defaultPrevented) return;
    getHotkeyHandler([["mod+Enter", () => run.isLive || void perform(start)]])(event);
    if (!isTyping())
      getHotkeyHandler([
        ["mod+Z", open.undo],
        ["mod+shift+Z", open.redo],
        ["mod+Y", open.redo],
      ])(event);
  });

  const page = (content: ReactNode) => <Stack className="page scrolling">{content}</Stack>;
  const canShowForms = !state.present.mistake;
  const canvas = (
    <CanvasTab
      editing={editing}
      run={run}
      hideRun={() => setHidden(latest)}
      onPick={show}
      hideLineage={showsLineage ? () => setShowsLineage(false) : undefined}
    />
  );
  const tabs = [
    { id: "canvas", title: t("Canvas"), content: canvas },
    { id: "yaml", title: "YAML", content: <YamlTab editing={editing} line={line} /> },
    { id: "schedule", title: t("Schedule"), content: canShowForms ? page(<FlowSchedule editing={editing} />) : canvas },
    {
      id: "settings",
      title: t("Settings"),
      content: canShowForms ? page(<FlowSettings editing={editing} file={file} />) : canvas,
    },
    ...(file.can_follow
      ? [
          {
            id: "follow",
            title: t("Follow"),
            content: page(<Following flow={file.name} isPaused={isPaused} save={open.save} />),
          },
        ]
      : []),
    { id: "runs", title: t("Runs"), content: page(<RunHistory flow={file.name} />) },
  ];
  const active = tabs.find(({ id }) => id === tab) ?? { id: "canvas", content: canvas };
  const parameters = entries(scope.flow.get("params")).map(([name, value]): [string, string] => [name, asText(value)]);

  return (
    <FlowContext value={scope}>
      <CommandsContext value={{ ...commands, runOutput: (node) => start({ node }) }}>
        <Tabs className="editor" value={active.id} onChange={setTab}>
          <header>
            <Group gap="xs" wrap="nowrap" miw={0}>
              <Tooltip label={t("All flows")}>
                <ActionIcon
                  component={Link}
                  to={backTo("/flows")}
                  variant="subtle"
                  color="gray"
                  aria-label={t("All flows")}
                >
                  <IconArrowLeft size={18} />
                </ActionIcon>
              </Tooltip>
              <Title order={1} fz="md" className="clipped">
                {file.name}
              </Title>
              {scope.readOnly && <Badge color="gray">{t("Read only")}</Badge>}
              {problems.length > 0 && (
                <Button
                  size="compact-xs"
                  variant="light"
                  color="orange"
                  flex="none"
                  leftSection={<IconAlertTriangleFilled size={13} />}
                  onClick={() => {
                    commands.select([]);
                    if (tab !== "yaml") setTab("canvas");
                  }}
                >
                  {t("{{count, number}} mistakes", { count: problems.length })}
                </Button>
              )}
            </Group>
            <Tabs.List>
              {tabs.map(({ id, title }) => (
                <Tabs.Tab key={id} value={id}>
                  {title}
                </Tabs.Tab>
              ))}
            </Tabs.List>
            <Group gap={6} wrap="nowrap" justify="flex-end">
              {corner}
              {scope.readOnly && <MoreMenu of={file.name} choices={inspections} />}
              {!scope.readOnly && (
                <>
                  <IconButton
                    label={t("Undo")}
                    icon={IconArrowBackUp}
                    disabled={state.past.length === 0 && !state.abandoned}
                    onClick={open.undo}
                  />
                  <IconButton
                    label={t("Redo")}
                    icon={IconArrowForwardUp}
                    disabled={state.future.length === 0}
                    onClick={open.redo}
                  />
                  <SaveButton editing={editing} size="xs" />
                  <Button.Group>
                    <ActionButton
                      size="xs"
                      miw={84}
                      variant="filled"
                      color={run.isLive ? "red" : undefined}
                      icon={run.isLive ? IconPlayerStopFilled : IconPlayerPlayFilled}
                      act={() => (run.isLive ? stopRun(latest) : start())}
                    >
                      {run.isLive ? t("Stop") : t("Run")}
                    </ActionButton>
                    <Menu position="bottom-end">
                      <Menu.Target>
                        <Button
                          size="xs"
                          px={6}
                          ml={1}
                          color={run.isLive ? "red" : undefined}
                          aria-label={t("More ways to run")}
                        >
                          <IconChevronDown size={14} />
                        </Button>
                      </Menu.Target>
                      <Menu.Dropdown>
                        <MenuItems
                          choices={[
                            {
                              label: t("Run with options"),
                              icon: IconAdjustments,
                              act: () => askRunOptions(parameters, start),
                            },
                            { label: t("Dry run"), icon: IconEye, act: () => showDryRun(file.name, text) },
                            {
                              label: t("Verify"),
                              icon: IconShieldCheck,
                              act: () => showVerdict(file.name, text, open.save),
                            },
                            ...inspections,
                          ]}
                        />
                      </Menu.Dropdown>
                    </Menu>
                  </Button.Group>
                </>
              )}
            </Group>
          </header>
          <FileNotice editing={editing} />
          <Tabs.Panel component="main" value={active.id}>
            {active.content}
          </Tabs.Panel>
        </Tabs>
      </CommandsContext>
    </FlowContext>
  );
}
