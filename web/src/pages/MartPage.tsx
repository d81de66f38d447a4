import { Badge, Group, Tooltip } from "@mantine/core";
import { IconBuildingWarehouse, IconLock } from "@tabler/icons-react";
import { useApi } from "../api/queries";
import type { Answer } from "../api/types";
import { t } from "../i18n";
import { formatBytes, formatCount } from "../i18n/format";
import { titleOf } from "../i18n/titles";
import { SqlBox } from "../preview/SqlBox";
import { Clamped } from "../runs/RunHistory";
import { DataTable } from "../ui/DataTable";
import { Time } from "../ui/marks";
import { matches, Page, PageTabs, SearchBox, TextLink, to, useParameter } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";

export function TableTraits({ table }: { table: Answer<"GET /mart/tables">["tables"][number] }) {
  const sources = table.sources?.map(
    (it) => `${it.connection ?? t("A deleted connection")} · ${it.table ?? t("All tables")}`,
  );
  return (
    <>
      {sources && sources.length > 0 && (
        <Tooltip
          multiline
          maw={360}
          events={{ hover: true, focus: true, touch: true }}
          label={t("Readable by those with a grant on it, and by those who may read: {{sources}}", {
            sources: sources.join(", "),
          })}
        >
          <Badge color="gray" tabIndex={0} leftSection={<IconLock size={11} />}>
            {t("Private")}
          </Badge>
        </Tooltip>
      )}
      {table.permission === "name" && <Badge color="gray">{titleOf("permission", "name")}</Badge>}
      {table.dimension && <Badge color="gray">{t("Dimension")}</Badge>}
      {table.shard && (
        <Badge color="gray">
          {t("{{count, number}} shards by {{columns}}", {
            count: table.shard.count,
            columns: table.shard.by.join(", "),
          })}
        </Badge>
      )}
    </>
  );
}

function Tables() {
  const [search, setSearch] = useParameter("search");
  return (
    <>
      <SearchBox w={280} label={t("Search tables")} value={search} onSearch={setSearch} />
      <Loaded query={useApi("GET /mart/tables", {}, { refetchInterval: 10_000 })}>
        {({ tables }) => (
          <DataTable
            rows={tables.filter((it) => matches(search, it.table))}
            keyOf={(it) => it.table}
            isDimmed={(it) => it.permission === "name"}
            empty={
              <Empty
                icon={IconBuildingWarehouse}
                title={search ? t("Nothing matches.") : t("The mart is empty")}
                text={t("The mart is the built-in store. A flow's write node makes a table here.")}
              />
            }
            columns={[
              {
                title: t("Table"),
                cell: (it) => (
                  <Group gap="xs">
                    {it.permission === "name" ? it.table : <TextLink to={to("mart", it.table)}>{it.table}</TextLink>}
                    <TableTraits table={it} />
                    <Clamped text={it.error} />
                  </Group>
                ),
              },
              { title: t("Rows"), isNumber: true, cell: (it) => formatCount(it.rows) },
              { title: t("Batches"), isNumber: true, cell: (it) => formatCount(it.batches) },
              { title: t("Files"), isNumber: true, cell: (it) => formatCount(it.files) },
              { title: t("Size"), isNumber: true, cell: (it) => formatBytes(it.bytes) },
              { title: t("Changed"), width: 180, cell: (it) => <Time at={it.time} /> },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

export function MartPage() {
  return (
    <Page title={t("Mart")}>
      <PageTabs
        tabs={[
          { id: "tables", title: t("Tables"), content: <Tables /> },
          { id: "sql", title: "SQL", content: <SqlBox connection="mart" /> },
        ]}
      />
    </Page>
  );
}
