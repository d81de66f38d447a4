import { Button, Group, Kbd, Text } from "@mantine/core";
import { useSessionStorage } from "@mantine/hooks";
import { IconPlayerPlay, IconSql } from "@tabler/icons-react";
import { useState } from "react";
import { useApi, useUser } from "../api/queries";
import { BRIEFLY } from "../flow/scope";
import { t } from "../i18n";
import { CodeEditor } from "../ui/CodeEditor";
import { Empty } from "../ui/states";
import { Result } from "./Result";
import { useDatabaseWords } from "./words";

export function SqlBox({ connection }: { connection: string }) {
  const key = JSON.stringify(["query", useUser().user?.name, connection]);
  const [text, setText] = useSessionStorage({ key, defaultValue: "", getInitialValueInEffect: false });
  const [asked, setAsked] = useState<{ query: string; time: number }>();
  const query = useApi(
    "POST /connections/{connection}/query",
    asked !== undefined && { connection, body: { query: asked.query } },
    { ...BRIEFLY, identity: [connection, asked] },
  );
  const run = () => text.trim() && setAsked({ query: text, time: Date.now() });
  const words = useDatabaseWords(connection, text);
  return (
    <>
      <CodeEditor
        label="SQL"
        language="sql"
        size="box"
        placeholder="select * from …"
        value={text}
        onChange={setText}
        onSubmit={run}
        words={words}
      />
      <Group gap="sm">
        <Button size="xs" leftSection={<IconPlayerPlay size={14} />} disabled={!text.trim()} onClick={run}>
          {t("Run query")}
        </Button>
        <Text size="xs" c="dimmed">
          <Kbd size="xs">Ctrl</Kbd> + <Kbd size="xs">Enter</Kbd>
        </Text>
      </Group>
      <div className="panel tall">
        <Result
          query={query}
          staleness={
            asked && asked.query.trim() !== text.trim()
              ? t("The query has changed since this result. Run it again to see its effect.")
              : undefined
          }
          idle={
            <Empty icon={IconSql} title={t("No query yet")} text={t("A query can read, and cannot change anything.")} />
          }
        />
      </div>
    </>
  );
}

export function TablePreview({ connection, table }: { connection: string; table: string }) {
  const query = useApi("POST /connections/{connection}/preview", { connection, body: { table } }, { gcTime: 0 });
  return (
    <div className="panel tall">
      <Result query={query} />
    </div>
  );
}
