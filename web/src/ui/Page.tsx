import { Anchor, Group, Stack, Tabs, Text, TextInput, Title, type TextInputProps } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { IconChevronRight, IconSearch } from "@tabler/icons-react";
import { useEffect, useState, type ReactNode } from "react";
import { Link, useLocation, useSearchParams } from "react-router";

/** The address of a screen, such as `to("flows", name)`. */
export const to = (...parts: (string | number)[]): string => "/" + parts.map(encodeURIComponent).join("/");

export function TextLink({ to: address, children }: { to: string; children: ReactNode }) {
  return (
    <Anchor component={Link} to={address} inherit fw={500}>
      {children}
    </Anchor>
  );
}

const lastSearches = new Map<string, string>();

/** The address of a list, with the search, filter and page that it had when it was last shown. */
export function backTo(address: string): string {
  return address.includes("?") ? address : address + (lastSearches.get(address) ?? "");
}

interface Props {
  title: string;
  parent?: { title: string; to: string };
  badge?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badge, actions, children }: Props) {
  useDocumentTitle(`${title} · Millrace`);
  const { pathname, search } = useLocation();
  useEffect(() => void lastSearches.set(pathname, search), [pathname, search]);
  return (
    <Stack className="page" gap="md">
      <Group className="page-head" justify="space-between" wrap="nowrap" mih={36}>
        <Group gap="xs" wrap="nowrap" miw={0}>
          {parent && (
            <>
              <Anchor component={Link} to={backTo(parent.to)} c="dimmed" fz={20} flex="none">
                {parent.title}
              </Anchor>
              <IconChevronRight size={16} className="dimmed" />
            </>
          )}
          <Title order={1} fz={20} className="clipped">
            {title}
          </Title>
          {badge}
        </Group>
        <Group gap="xs" wrap="nowrap" flex="none">
          {actions}
        </Group>
      </Group>
      {children}
    </Stack>
  );
}

export function Section({ title, actions, children }: { title: string; actions?: ReactNode; children: ReactNode }) {
  return (
    <Stack component="section" aria-label={title} gap="xs" miw={0}>
      <Group justify="space-between">
        <Title order={2} fz="md">
          {title}
        </Title>
        {actions}
      </Group>
      {children}
    </Stack>
  );
}

/** Sets several parts of the screen's address at once. An empty one is left out. */
function useSetParameters(): (values: Record<string, string | null>) => void {
  const [, setParameters] = useSearchParams();
  return (values) => {
    // The router's own copy lags behind a change that was made a moment ago.
    const next = new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
    for (const [name, value] of Object.entries(values)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setParameters(next, { replace: true });
  };
}

/**
 * A part of the screen's state that is kept in its address, so that Back and links bring it back. Changing any part but
 * the `page` of a list returns to its first page.
 */
export function useParameter(name: string, otherwise = ""): [string, (value: string | null) => void] {
  const [parameters] = useSearchParams();
  const setParameters = useSetParameters();
  const set = (value: string | null) => setParameters({ page: null, [name]: value === otherwise ? null : value });
  return [parameters.get(name) ?? otherwise, set];
}

/** The page of a screen's main list, from 1. */
export function usePageNumber(): [number, (page: number) => void] {
  const [text, setText] = useParameter("page", "1");
  return [/^[1-9]\d{0,8}$/.test(text) ? Number(text) : 1, (page) => setText(String(page))];
}

export function PageTabs({ tabs }: { tabs: ({ id: string; title: string; content: ReactNode } | false)[] }) {
  const shown = tabs.filter((tab) => tab !== false);
  const [wanted, setTab] = useParameter("tab", shown[0]?.id);
  const active = shown.find((tab) => tab.id === wanted) ?? shown[0];
  return (
    <Tabs value={active?.id} onChange={setTab} className="filling">
      <Tabs.List>
        {shown.map(({ id, title }) => (
          <Tabs.Tab key={id} value={id}>
            {title}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {active && (
        <Tabs.Panel key={active.id} value={active.id} className="filling">
          {active.content}
        </Tabs.Panel>
      )}
    </Tabs>
  );
}

export function Facts({ facts }: { facts: ([string, ReactNode] | false)[] }) {
  return (
    <dl className="panel facts">
      {facts.map(
        (fact) =>
          fact && (
            <div key={fact[0]}>
              <Text component="dt" size="xs" c="dimmed">
                {fact[0]}
              </Text>
              <dd>{fact[1]}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function SearchBox({
  label,
  value,
  onSearch,
  ...props
}: TextInputProps & { label: string; value: string; onSearch: (text: string) => void }) {
  // A value that is kept in the address follows a moment later, which would move the caret and break a composition.
  const [typed, setTyped] = useState<string>();
  if (typed === value) setTyped(undefined);
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<IconSearch size={15} />}
      value={typed ?? value}
      onChange={({ currentTarget: { value: text } }) => {
        setTyped(text);
        onSearch(text);
      }}
      onBlur={() => setTyped(undefined)}
      {...props}
    />
  );
}

export const matches = (search: string, ...texts: string[]): boolean =>
  texts.some((text) => text.toLowerCase().includes(search.trim().toLowerCase()));
