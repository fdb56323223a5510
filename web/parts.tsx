// What the pages are made of.
import { Anchor, Group, Loader, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { Fragment, type ReactNode, useId } from 'react';
import { Link } from 'wouter';
import type { State, Tone } from '../lib/monitor/states.ts';

export function Page(props: {
  title: string;
  beside?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}) {
  useDocumentTitle(`${props.title} · rowfan`);
  return (
    <Stack gap="lg">
      <Group justify="space-between" align="flex-start">
        <div>
          <Group gap="sm">
            <Title order={1} className="words">
              {props.title}
            </Title>
            {props.beside}
          </Group>
          {props.about && (
            <Text c="dimmed" size="sm" mt={4} className="words">
              {props.about}
            </Text>
          )}
        </div>
        {props.actions && <Group gap="xs">{props.actions}</Group>}
      </Group>
      {props.children}
    </Stack>
  );
}

export function Section({ title, actions, children }: { title: string; actions?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <Group justify="space-between" mb="sm">
        <Title order={2} id={id}>
          {title}
        </Title>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </section>
  );
}

export const StateBadge = ({ state: [words, tone] }: { state: State }) => (
  <span className="badge" data-tone={tone}>
    {words}
  </span>
);

/** A message of rowfan's, in which commands stand in quotes. */
export const Message = ({ text }: { text: string }) => (
  <span className="words">
    {text.split(/"(rowfan [^"]*)"/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
  </span>
);

export const Notice = ({ tone, role, children }: { tone: Tone; role?: 'alert' | 'status'; children: ReactNode }) => (
  <div className="notice" data-tone={tone} role={role}>
    {children}
  </div>
);

export const Failure = ({ error }: { error: Error | null | undefined }) =>
  error && (
    <Notice tone="bad" role="alert">
      <Message text={error.message} />
    </Notice>
  );

export const Loading = ({ children }: { children: string }) => (
  <Group gap="sm" py="md" role="status">
    <Loader size="xs" aria-hidden />
    <Text c="dimmed" size="sm">
      {children}
    </Text>
  </Group>
);

export const Empty = ({ children }: { children: ReactNode }) => (
  <Text c="dimmed" size="sm">
    {children}
  </Text>
);

/** Those without a value are left out. */
export const Facts = ({ facts }: { facts: [name: string, value: ReactNode][] }) => (
  <dl className="facts">
    {facts.map(
      ([name, value]) =>
        (value || value === 0) && (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ),
    )}
  </dl>
);

export const To = ({ href, children }: { href: string; children: ReactNode }) => (
  <Anchor component={Link} href={href} inherit fw={600}>
    {children}
  </Anchor>
);

export const subscriptionPath = (name: string): string => `/subscriptions/${encodeURIComponent(name)}`;
export const sourcePath = (stream: string, name: string): string =>
  `/sources/${encodeURIComponent(stream)}/${encodeURIComponent(name)}`;
