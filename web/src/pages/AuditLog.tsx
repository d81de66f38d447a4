import { Badge, Checkbox, Group, Select, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { IconListSearch } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { useApi } from "../api/queries";
import { t } from "../i18n";
import { DataTable, PAGE_SIZE } from "../ui/DataTable";
import { Time } from "../ui/marks";
import { OlderAndNewer, useOlderPages } from "../ui/OlderPages";
import { SearchBox, useParameter } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { actionOf, auditActions, detailOf, requestOf, type AuditEntry } from "./auditWords";

const PAUSE_MILLISECONDS = 250;

function Outcome({ entry }: { entry: AuditEntry }) {
  const { status } = entry;
  const failure = [401, 403, 429].includes(status) ? t("Refused") : t("Failed");
  return (
    <Badge color={status < 400 ? "gray" : "red"} title={`${requestOf(entry)}: ${status}`}>
      {status < 400 ? t("Done") : failure}
    </Badge>
  );
}

export function AuditLog() {
  const [typed, setSearch] = useParameter("search");
  const [route, setRoute] = useParameter("action");
  const [refused, setRefused] = useParameter("refused");
  const [search] = useDebouncedValue(typed.trim(), PAUSE_MILLISECONDS);
  const filter = { search, route, refused: refused !== "" };
  const { before } = useOlderPages();
  const query = useApi(
    "GET /audit",
    { query: { ...filter, before, limit: PAGE_SIZE } },
    { placeholderData: keepPreviousData },
  );
  const entries = query.data?.entries ?? [];
  return (
    <>
      <Group gap="sm">
        <SearchBox w={300} label={t("Search by user, name or address")} value={typed} onSearch={setSearch} />
        <Select
          w={260}
          clearable
          searchable
          aria-label={t("Operation")}
          placeholder={t("Any operation")}
          data={Object.entries(auditActions()).map(([value, label]) => ({ value, label }))}
          value={route || null}
          onChange={setRoute}
        />
        <Checkbox
          label={t("Only refused or failed")}
          checked={filter.refused}
          onChange={() => setRefused(filter.refused ? null : "1")}
        />
      </Group>
      <Loaded query={query}>
        {() => (
          <DataTable
            rows={entries}
            keyOf={(it) => it.id}
            empty={<Empty icon={IconListSearch} title={t("Nothing matches.")} />}
            columns={[
              { title: t("When"), cell: (it) => <Time at={it.time} /> },
              { title: t("User"), cell: (it) => it.user },
              { title: t("Operation"), cell: (it) => actionOf(it).action },
              { title: t("Object"), cell: (it) => <span className="message">{actionOf(it).subject}</span> },
              {
                title: t("Details"),
                width: "26%",
                cell: (it) => (
                  <Text size="xs" c="dimmed" lineClamp={4} title={detailOf(it)} className="message">
                    {detailOf(it)}
                  </Text>
                ),
              },
              { title: t("Outcome"), cell: (it) => <Outcome entry={it} /> },
              { title: t("Address"), cell: (it) => it.address },
            ]}
          />
        )}
      </Loaded>
      <OlderAndNewer ids={entries.map((it) => it.id)} />
    </>
  );
}
