import { Alert, Group, PasswordInput, Select, SimpleGrid, Switch, TextInput } from "@mantine/core";
import { IconPlugConnected } from "@tabler/icons-react";
import { useState } from "react";
import { call } from "../api/client";
import { refresh } from "../api/queries";
import type { Answer, Connection } from "../api/types";
import { t } from "../i18n";
import { ActionButton } from "../ui/actions";
import { openForm } from "../ui/dialogs";
import { addressOf, KINDS, TESTED_KINDS, urlOf, usesDriver, type Address } from "./address";

type Values = Address & { name: string; output: boolean };

const BLANK: Address = { kind: "postgresql", host: "", database: "", user: "", options: "" };

/** Only what has changed, since a stored password is kept for its own address alone. */
function credentials(values: Values, old?: Connection): { url?: string; password?: string } {
  const url = urlOf(values);
  return { url: old?.url && url === urlOf(addressOf(old.url) ?? BLANK) ? undefined : url, password: values.password };
}

/** The server keeps a stored password only while nothing changes but the name of the database. */
function needsPassword(values: Values, old?: Connection): boolean {
  const was = addressOf(old?.url ?? "");
  if (!was || !old?.has_password) return false;
  return urlOf({ ...values, database: usesDriver(values.kind) ? values.database : was.database }) !== urlOf(was);
}

function Inputs({ values, set, old }: { values: Values; set: (change: Partial<Values>) => void; old?: Connection }) {
  const [probe, setProbe] = useState<Answer<"POST /connection-test"> & { of: Values }>();
  const test = async () => {
    const { url, password } = credentials(values, old);
    const answer =
      old && !url && password === undefined
        ? await call("POST /connections/{connection}/test", { connection: old.name })
        : await call("POST /connection-test", { body: { url: urlOf(values), password, connection: old?.name } });
    setProbe({ ...answer, of: values });
  };
  const text = (key: "name" | "database" | "user" | "options") => ({
    value: values[key],
    onChange: (event: { currentTarget: HTMLInputElement }) => set({ [key]: event.currentTarget.value }),
  });
  const password = (
    <PasswordInput
      label={t("Password")}
      autoComplete="new-password"
      placeholder={old?.has_password && !needsPassword(values, old) ? t("Unchanged") : undefined}
      description={
        needsPassword(values, old) && t("Enter it again, since a stored password is sent only where it was before.")
      }
      inputWrapperOrder={["label", "input", "description"]}
      value={values.password ?? ""}
      onChange={(event) => set({ password: event.currentTarget.value || undefined })}
    />
  );
  const isOnNetwork = values.kind !== "sqlite" && !usesDriver(values.kind);
  const kinds = Object.entries({ [values.kind]: values.kind, ...KINDS }).map(([value, label]) => ({ value, label }));
  return (
    <>
      <SimpleGrid cols={2} verticalSpacing="sm">
        <TextInput data-autofocus required label={t("Name")} disabled={old !== undefined} {...text("name")} />
        <Select
          description={
            values.kind in TESTED_KINDS ? t("Tested with a real server") : t("Only checked against its documentation")
          }
          inputWrapperOrder={["label", "input", "description"]}
          label={t("Kind")}
          data={kinds}
          value={values.kind}
          onChange={(kind) => kind && set({ kind })}
        />
        {values.kind === "sqlite" && (
          <TextInput required label={t("File")} placeholder="local.db" {...text("database")} />
        )}
        {usesDriver(values.kind) && (
          <>
            <TextInput required label={t("Connection string")} placeholder="DSN=sales;UID=etl" {...text("database")} />
            {password}
          </>
        )}
        {isOnNetwork && (
          <>
            <TextInput
              label={t("Host and port")}
              placeholder={t("db.example.com:5432, or paste a URL")}
              value={values.host}
              onChange={({ currentTarget: { value: host } }) =>
                set((host.length > values.host.length + 1 && addressOf(host.trim())) || { host })
              }
            />
            <TextInput label={t("Database")} {...text("database")} />
            <TextInput label={t("User")} autoComplete="off" {...text("user")} />
            {password}
          </>
        )}
      </SimpleGrid>
      {isOnNetwork && <TextInput label={t("Options")} placeholder="sslmode=require" {...text("options")} />}
      <Group justify="space-between" mt={4}>
        <Switch
          label={t("Allow output")}
          description={t("Flows may write to it.")}
          checked={values.output}
          onChange={() => set({ output: !values.output })}
        />
        <ActionButton icon={IconPlugConnected} act={test}>
          {t("Test")}
        </ActionButton>
      </Group>
      {probe?.of === values && (
        <Alert color={probe.ok ? "teal" : "red"}>
          <div className="message">{probe.message}</div>
        </Alert>
      )}
    </>
  );
}

export function editConnection(old?: Connection): void {
  openForm<Values>({
    title: old ? t("Edit {{name}}", { name: old.name }) : t("New connection"),
    verb: t("Save"),
    size: "lg",
    initial: { ...(addressOf(old?.url ?? "") ?? BLANK), name: old?.name ?? "", output: old?.output ?? false },
    fields: (values, set) => <Inputs values={values} set={set} old={old} />,
    submit: async (values) => {
      const { name, output, password } = values;
      if (old)
        await call("PATCH /connections/{connection}", {
          connection: name,
          body: { ...credentials(values, old), output },
        });
      else await call("POST /connections", { body: { name: name.trim(), url: urlOf(values), password, output } });
      void refresh(true);
    },
  });
}
