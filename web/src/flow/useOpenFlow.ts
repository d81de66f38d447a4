import { useDebouncedValue } from "@mantine/hooks";
import { useEffect, useState, useSyncExternalStore } from "react";
import { useLocation, useNavigate } from "react-router";
import { hasStatus } from "../api/client";
import { useApi, useUser } from "../api/queries";
import type { FlowFile } from "../api/types";
import { to } from "../ui/Page";
import { useLeaveGuard } from "../ui/useLeaveGuard";
import { OpenFlow } from "./OpenFlow";
import { useCheck, type FlowScope } from "./scope";

const PAUSE_MILLISECONDS = 300;

/** Moves the screen to the flow's new name, once it has been saved under one. */
function useAddressOf(name: string, opened: string): void {
  const navigate = useNavigate();
  const { pathname, search } = useLocation();
  const screen = pathname.split("/")[1] ?? "flows";
  useEffect(() => {
    if (name !== opened) void navigate(to(screen, name) + search, { replace: true });
  }, [name, opened, navigate, screen, search]);
}

/** Edits a flow, has the server check it at each pause, and asks before unsaved changes are left behind. */
export function useOpenFlow(file: FlowFile) {
  const [open] = useState(() => new OpenFlow(file));
  const state = useSyncExternalStore(open.subscribe, open.state);
  const isDirty = state.present.text !== state.saved.text;
  const { error, dataUpdatedAt } = useApi("GET /flows/{flow}", { flow: file.name }, { enabled: false, gcTime: 0 });
  useEffect(() => open.notice(), [open, file, dataUpdatedAt, isDirty]);
  useLeaveGuard(open);
  useAddressOf(state.saved.name, file.name);
  const readOnly = !useUser().canEdit;
  const [settled] = useDebouncedValue(state.present, PAUSE_MILLISECONDS);
  const check = useCheck(file.name, settled, readOnly);
  const scope: FlowScope = { name: file.name, flow: state.present.flow, settled, check: check.data, readOnly };
  const isChecking = check.isFetching || settled !== state.present;
  const gone = hasStatus(error, 404) ? error : undefined;
  return { open, state, scope, gone, isChecking, checkError: check.error, problems: check.data?.problems ?? [] };
}

export type Editing = ReturnType<typeof useOpenFlow>;
