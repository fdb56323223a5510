// What is around every page.
import { ActionIcon, Group, Stack, Text, useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import { useDidUpdate } from '@mantine/hooks';
import { Moon, Sun } from 'lucide-react';
import { useRef } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { Disconnected, useAnswer, useOverviewQuery } from './api.ts';
import { LivePage } from './live/page.tsx';
import { NewPage } from './new/page.tsx';
import { OverviewPage } from './overview/page.tsx';
import { Loading, Message, Notice, Page, StateBadge, To } from './parts.tsx';
import { SourcePage } from './source/page.tsx';
import { SubscriptionPage } from './subscription/page.tsx';
import { TracePage } from './trace/page.tsx';

const VIEWS = { '/': 'Overview', '/live': 'Live', '/trace': 'Trace', '/new': 'New subscription' };

function ThemeButton() {
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === 'dark' ? 'light' : 'dark';
  return (
    <ActionIcon
      variant="default"
      size="lg"
      aria-label={`Switch to the ${other} theme`}
      onClick={() => setColorScheme(other)}
    >
      {other === 'dark' ? <Moon size={16} /> : <Sun size={16} />}
    </ActionIcon>
  );
}

function Top({ path }: { path: string }) {
  const about = useAnswer('about', {}).data;
  return (
    <header className="top">
      <a className="skip" href="#page">
        Skip to the page
      </a>
      <div className="top-row">
        <Group gap={8}>
          <img src="/icon.svg" alt="" width={26} height={26} />
          <Text fw={700}>rowfan</Text>
        </Group>
        <nav aria-label="Views">
          {Object.entries(VIEWS).map(([href, name]) => (
            <Link key={href} href={href} aria-current={href === path ? 'page' : undefined}>
              {name}
            </Link>
          ))}
        </nav>
        <Group gap="sm">
          {about?.readOnly && <StateBadge state={['read-only', 'warning']} />}
          {about && (
            <Text size="sm" c="dimmed" title={about.stack ?? about.config}>
              {about.stack ? `Stack ${about.stack}` : 'Local run'}
            </Text>
          )}
          <ThemeButton />
        </Group>
      </div>
    </header>
  );
}

const Pages = () => (
  <Switch>
    <Route path="/" component={OverviewPage} />
    <Route path="/sources/:stream/:name">
      {(names) => <SourcePage key={`${names.stream}/${names.name}`} {...names} />}
    </Route>
    <Route path="/subscriptions/:name">{({ name }) => <SubscriptionPage key={name} name={name} />}</Route>
    <Route path="/live" component={LivePage} />
    <Route path="/trace" component={TracePage} />
    <Route path="/new" component={NewPage} />
    <Route>
      <Page
        title="No such page"
        about={
          <>
            Go to the <To href="/">overview</To>.
          </>
        }
      />
    </Route>
  </Switch>
);

export function Shell() {
  const [path] = useLocation();
  const { data, error } = useOverviewQuery();
  const page = useRef<HTMLElement>(null);
  // As after a real navigation, the keyboard and a screen reader start at the top.
  useDidUpdate(() => {
    page.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);
  return (
    <>
      <Top path={path} />
      <main id="page" ref={page} tabIndex={-1}>
        <Stack gap="lg">
          {error && (
            <Notice tone="bad" role="alert">
              <strong>{error instanceof Disconnected ? 'Disconnected.' : 'The status cannot be read.'}</strong>{' '}
              <Message text={error.message} />
              {data && ` What you see is from ${new Date(data.time).toLocaleTimeString()}.`}
            </Notice>
          )}
          {data ? <Pages /> : !error && <Loading>Reading the status…</Loading>}
        </Stack>
      </main>
    </>
  );
}
