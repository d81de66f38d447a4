import { Badge, Button, Checkbox, Group, PasswordInput, Select } from "@mantine/core";
import { IconKey, IconPencil, IconPlus, IconTrash, IconUserCheck, IconUserOff } from "@tabler/icons-react";
import { call } from "../api/client";
import { useApi } from "../api/queries";
import type { User } from "../api/types";
import { t } from "../i18n";
import { titled, titleOf } from "../i18n/titles";
import { MoreMenu } from "../ui/actions";
import { DataTable } from "../ui/DataTable";
import { confirm, NameInput, openDialog, openForm } from "../ui/dialogs";
import { Time } from "../ui/marks";
import { Loaded } from "../ui/states";
import { Tokens } from "./Tokens";

const ROLES = ["viewer", "editor", "administrator"] as const;

function edit(old?: User): void {
  const powers = {
    viewer: t("Sees flows and runs, and reads what they have grants on."),
    editor: t("Also changes and runs flows, uploads files and makes connections."),
    administrator: t("Also manages users, and has every grant."),
  };
  openForm({
    title: old ? t("Edit {{name}}", { name: old.name }) : t("New user"),
    verb: t("Save"),
    // An administrator is trusted by role, which must not outlast the role.
    initial: {
      name: "",
      password: "",
      role: old?.role ?? "editor",
      trusted: old?.role !== "administrator" && (old?.trusted ?? false),
    },
    fields: ({ name, password, role, trusted }, set) => (
      <>
        {!old && <NameInput value={name} set={set} />}
        <PasswordInput
          required={!old}
          label={t("Password")}
          description={
            old
              ? t("At least 10 characters. A new password ends the API tokens and other sessions.")
              : t("At least 10 characters.")
          }
          autoComplete="new-password"
          placeholder={old && t("Unchanged")}
          value={password}
          onChange={(event) => set({ password: event.currentTarget.value })}
        />
        <Select
          label={t("Role")}
          description={powers[role]}
          data={titled("role", ROLES)}
          value={role}
          onChange={(next) => set({ role: ROLES.find((it) => it === next) ?? role })}
        />
        {role === "editor" && (
          <Checkbox
            label={t("Trusted")}
            description={t("May use Python, scripts that call out, and connections to the server's own files.")}
            checked={trusted}
            onChange={() => set({ trusted: !trusted })}
          />
        )}
      </>
    ),
    submit: ({ name, password, role, trusted }) => {
      const rights = { role, trusted: trusted && role === "editor" };
      return old
        ? call("PATCH /users/{user}", { user: old.name, body: { ...rights, password: password || undefined } })
        : call("POST /users", { body: { ...rights, name: name.trim(), password } });
    },
  });
}

function showTokens(user: string): void {
  openDialog(t("API tokens of {{name}}", { name: user }), () => <Tokens user={user} />, "lg");
}

async function toggle({ name: user, disabled }: User): Promise<void> {
  const text = t("Their sessions and API tokens end for good, and the flows that they own stop running.");
  if (disabled || (await confirm(t("Disable {{name}}?", { name: user }), text, t("Disable"))))
    await call("PATCH /users/{user}", { user, body: { disabled: !disabled } });
}

async function remove(user: string): Promise<void> {
  if (await confirm(t("Delete {{name}}?", { name: user }), t("Their grants and tokens go with them."), t("Delete")))
    await call("DELETE /users/{user}", { user });
}

export function Users() {
  return (
    <>
      <Group>
        <Button variant="default" leftSection={<IconPlus size={16} />} onClick={() => edit()}>
          {t("New user")}
        </Button>
      </Group>
      <Loaded query={useApi("GET /users", {})}>
        {({ users }) => (
          <DataTable
            rows={users}
            keyOf={(it) => it.name}
            isDimmed={(it) => it.disabled}
            columns={[
              {
                title: t("Name"),
                cell: (it) => (
                  <Group gap="xs">
                    {it.name}
                    {it.disabled && <Badge color="gray">{t("Disabled")}</Badge>}
                  </Group>
                ),
              },
              { title: t("Role"), cell: (it) => titleOf("role", it.role) },
              { title: t("Trusted"), cell: (it) => (it.trusted ? t("Yes") : t("No")) },
              { title: t("Created"), cell: (it) => <Time at={it.created} /> },
              {
                cell: (it) => (
                  <MoreMenu
                    of={it.name}
                    choices={[
                      { label: t("Edit"), icon: IconPencil, act: () => edit(it) },
                      { label: t("API tokens"), icon: IconKey, act: () => showTokens(it.name) },
                      {
                        label: it.disabled ? t("Enable") : t("Disable"),
                        icon: it.disabled ? IconUserCheck : IconUserOff,
                        act: () => toggle(it),
                      },
                      { label: t("Delete"), icon: IconTrash, isHarmful: true, act: () => remove(it.name) },
                    ]}
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
