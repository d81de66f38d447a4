import { Alert, Button, Group } from "@mantine/core";
import { Link } from "react-router";
import type { Editing } from "../flow/useOpenFlow";
import { t } from "../i18n";
import { ActionButton } from "../ui/actions";
import { to } from "../ui/Page";

/** Tells of what has happened to the flow's file elsewhere while it is open here. */
export function FileNotice({ editing: { open, state, gone } }: { editing: Editing }) {
  const look = { role: "status", "aria-label": t("Changed elsewhere"), radius: 0, py: 6, flex: "none" };
  const isDirty = state.present.text !== state.saved.text;
  const saveButton = (label: string) => (
    <ActionButton size="compact-xs" act={open.save}>
      {label}
    </ActionButton>
  );
  if (gone) {
    const name = gone.renamedTo;
    return (
      <Alert {...look} color="orange">
        <Group gap="sm">
          {name ? t("This flow has been renamed to {{name}}.", { name }) : t("This flow has been renamed or deleted.")}
          {isDirty && saveButton(t("Keep my changes"))}
          {!isDirty && name && (
            <Button component={Link} to={to("flows", name)} replace size="compact-xs" variant="default">
              {t("Open the flow")}
            </Button>
          )}
        </Group>
      </Alert>
    );
  }
  if (state.elsewhere === "waiting") {
    return (
      <Alert {...look} color="orange">
        <Group gap="sm">
          {t("This flow has been changed elsewhere, and you have unsaved changes.")}
          {isDirty && saveButton(t("Choose what to keep"))}
        </Group>
      </Alert>
    );
  }
  if (state.elsewhere !== "shown") return null;
  return (
    <Alert {...look} withCloseButton closeButtonLabel={t("Close")} onClose={open.dismiss}>
      {t("This flow has been changed elsewhere, and that change now shows here. Undo reverses only your own edits.")}
    </Alert>
  );
}
