import { Alert, Button, Group, Select, Text } from "@mantine/core";
import { IconDeviceFloppy, IconKey, IconPlus, IconX } from "@tabler/icons-react";
import { call } from "../api/client";
import { useApi } from "../api/queries";
import type { Answer, Connection } from "../api/types";
import { t } from "../i18n";
import { titled } from "../i18n/titles";
import { useTables } from "../preview/words";
import { ActionButton, IconButton, perform } from "../ui/actions";
import { DataTable } from "../ui/DataTable";
import { confirm } from "../ui/dialogs";
import { Picker } from "../ui/Picker";
import { Empty, Loaded } from "../ui/states";
import type { Grant } from "./grantChanges";
import type { GrantDraft } from "./grantDraft";

type Tables = Answer<"GET /connections/{connection}/tables">["tables"];
type Scope = Pick<Grant, "schema" | "table">;

const PERMISSIONS = ["name", "read", "write", "none"] as const;

// A grant on a schema is written `sales.*`.
const SCHEMA_ENDING = ".*";
const textOf = ({ schema, table }: Scope) => (schema === null ? (table ?? undefined) : schema + SCHEMA_ENDING);
const scopeOf = (text = ""): Scope =>
  text.length > SCHEMA_ENDING.length && text.endsWith(SCHEMA_ENDING)
    ? { schema: text.slice(0, -SCHEMA_ENDING.length), table: null }
    : { schema: null, table: text || null };

function isOnNothing({ schema, table }: Scope, tables: Tables, isInMart: boolean): boolean {
  if (schema !== null) return !tables.some((it) => it.schema === schema);
  const plain = (name: string) => (isInMart ? name.toLowerCase() : name).replaceAll('"', "");
  const namesOf = (it: Tables[number]) => [it.name, `${it.schema}.${it.name}`].map(plain);
  return table !== null && !tables.some((it) => namesOf(it).includes(plain(table)));
}

function ScopePicker(props: { of: Connection; grant: Grant; error?: string; onChange: (scope: Scope) => void }) {
  const { of: connection, grant, error, onChange } = props;
  const tables = useTables(connection.name).data?.tables;
  const schemas = new Set(tables?.flatMap((it) => it.schema ?? []));
  return (
    <div>
      <Picker
        label={t("Table")}
        placeholder={t("All tables")}
        value={textOf(grant)}
        error={error}
        options={[
          ...[...schemas].map((schema) => ({ value: schema + SCHEMA_ENDING, hint: t("Whole schema") })),
          ...(tables ?? []).map(({ name }) => ({ value: name })),
        ]}
        onChange={(text) => onChange(scopeOf(text))}
      />
      {tables && isOnNothing(grant, tables, connection.origin === "built_in") && (
        <Text size="xs" c="orange" mt={2} role="status">
          {grant.schema === null
            ? t("There is no such table. Check the spelling, unless it is a view or is yet to be made.")
            : t("No table is in such a schema. Check the spelling.")}
        </Text>
      )}
    </div>
  );
}

async function handOver({ name: connection, owner: former }: Connection, owner: string): Promise<void> {
  const gains = t("{{owner}} can then read and write every table, and change or delete the connection.", { owner });
  const loses = former ? t("{{owner}} keeps only what a grant or their role gives.", { owner: former }) : "";
  const title = t("Make {{owner}} the owner of {{name}}?", { owner, name: connection });
  if (await confirm(title, `${gains} ${loses}`, t("Change the owner")))
    await call("PATCH /connections/{connection}", { connection, body: { owner } });
}

export function Grants({ of: connection, draft }: { of: Connection; draft: GrantDraft }) {
  const users = useApi("GET /users", {}).data?.users.map((it) => it.name) ?? [];
  const { grants, change } = draft;
  const set = (index: number, part: Partial<Grant>) =>
    change(grants.map((it, at) => (at === index ? { ...it, ...part } : it)));
  return (
    <>
      <Text size="sm" c="dimmed">
        {connection.origin === "built_in"
          ? t(
              "A table is private to those who may read its sources. A grant on it shares it, and a grant on all tables shares every one. The most specific grant wins.",
            )
          : t(
              "The owner and administrators may do everything. For others the most specific grant wins: a table, then a schema, then all tables. SQL needs access to every table.",
            )}
      </Text>
      {draft.isRebased && (
        <Alert color="orange" flex="none" title={t("Someone else has changed these grants")}>
          {t("Nothing was saved. The list now has their changes and yours. Check it, and save again.")}
        </Alert>
      )}
      <Loaded query={draft.query}>
        {() => (
          <DataTable
            rows={[...grants.entries()]}
            keyOf={([index]) => index}
            isPaged={false}
            empty={<Empty icon={IconKey} title={t("No grants")} />}
            columns={[
              {
                title: t("User"),
                width: "28%",
                cell: ([index, it]) => (
                  <Select
                    size="xs"
                    searchable
                    aria-label={t("User")}
                    placeholder={t("User")}
                    data={users}
                    value={it.user || null}
                    onChange={(user) => user && set(index, { user })}
                  />
                ),
              },
              {
                title: t("Table"),
                cell: ([index, it]) => (
                  <ScopePicker
                    of={connection}
                    grant={it}
                    error={it.user && draft.isRepeated(it) ? t("This user has two grants on it.") : undefined}
                    onChange={(scope) => set(index, scope)}
                  />
                ),
              },
              {
                title: t("Access"),
                width: "24%",
                cell: ([index, it]) => (
                  <Select
                    size="xs"
                    aria-label={t("Access")}
                    allowDeselect={false}
                    data={titled("permission", PERMISSIONS)}
                    value={it.permission}
                    onChange={(next) => set(index, { permission: PERMISSIONS.find((each) => each === next) ?? "none" })}
                  />
                ),
              },
              {
                cell: ([index]) => (
                  <IconButton label={t("Remove")} icon={IconX} onClick={() => change(grants.toSpliced(index, 1))} />
                ),
              },
            ]}
          />
        )}
      </Loaded>
      <Group gap="xs">
        <Button
          variant="default"
          leftSection={<IconPlus size={16} />}
          disabled={!draft.query.data}
          onClick={() => change([...grants, { user: "", schema: null, table: null, permission: "read" }])}
        >
          {t("Add a grant")}
        </Button>
        <ActionButton variant="filled" icon={IconDeviceFloppy} disabled={!draft.isDirty} act={draft.save}>
          {t("Save")}
        </ActionButton>
        {draft.isDirty && (
          <Button variant="subtle" color="gray" onClick={draft.discard}>
            {t("Discard the changes")}
          </Button>
        )}
        {connection.origin !== "built_in" && (
          <Group gap="xs" ml="auto" wrap="nowrap">
            <Text size="sm">{t("Owner")}</Text>
            <Select
              aria-label={t("Owner")}
              placeholder={t("The workspace")}
              data={users}
              value={connection.owner}
              onChange={(owner) => owner && void perform(() => handOver(connection, owner))}
            />
          </Group>
        )}
      </Group>
    </>
  );
}
