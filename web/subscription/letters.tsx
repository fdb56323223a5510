// The dead letters. The one that is open is in the URL.
import { Button, Group, Stack, Text } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useSearchParams } from 'wouter';
import { plural } from '../../lib/base/text.ts';
import { call, follow, type ResultOf, type Subscription, useOverview } from '../api.ts';
import { ago } from '../format.ts';
import { Empty, Failure, Loading, Message, Section } from '../parts.tsx';
import { Payload } from '../payload.tsx';
import { ActButton } from './acting.tsx';
import { discarding, redrive } from './acts.ts';

/** A listing reads each letter, so it is not made at each look at the status. */
const RELIST_MS = 30_000;

function Events({ subscription, id }: { subscription: string; id: string }) {
  const { data, error } = useQuery({
    queryKey: ['showLetters', subscription, id],
    async queryFn({ signal }) {
      const payloads: string[] = [];
      for await (const letter of follow('showLetters', { subscription, ids: [id] }, signal))
        payloads.push(...letter.payloads);
      return payloads;
    },
  });
  if (!data) return error ? <Failure error={error} /> : <Loading>Reading its events…</Loading>;
  if (data.length === 0) return <Empty>The rules in force let none of its events through.</Empty>;
  return data.map((text, at) => <Payload key={at} text={text} />);
}

function Row({ subscription, letter }: { subscription: string; letter: ResultOf<'listLetters'>['letters'][number] }) {
  const { time } = useOverview();
  const [search, setSearch] = useSearchParams();
  const { id, events, attempts, writtenAt, group, error } = letter;
  const isOpen = search.get('letter') === id;
  return (
    <Stack component="li" gap={6}>
      <Group justify="space-between" gap="xs">
        <span className="mono words">{id}</span>
        <Group gap="xs">
          <Button
            variant="default"
            size="xs"
            aria-expanded={isOpen}
            aria-label={`${isOpen ? 'Hide' : 'Show'} events of ${id}`}
            onClick={() => setSearch(isOpen ? {} : { letter: id }, { replace: true })}
          >
            {isOpen ? 'Hide' : 'Show'} events
          </Button>
          <ActButton step={{ act: () => redrive(subscription, [id]) }} aria-label={`Redrive ${id}`}>
            Redrive
          </ActButton>
          <ActButton step={{ risk: discarding(subscription, [id]) }} aria-label={`Discard ${id}`}>
            Discard
          </ActButton>
        </Group>
      </Group>
      <Text size="sm">
        <Message text={error} />
      </Text>
      <Text size="xs" c="dimmed">
        {plural(events, 'event')} of {group}, written {ago(writtenAt, time)} after {plural(attempts, 'attempt')}
      </Text>
      {isOpen && <Events subscription={subscription} id={id} />}
    </Stack>
  );
}

function List({ subscription, count }: { subscription: string; count: number }) {
  const { data, error } = useQuery({
    queryKey: ['listLetters', subscription, count],
    queryFn: ({ signal }) => call('listLetters', { subscription }, signal),
    placeholderData: keepPreviousData,
    refetchInterval: RELIST_MS,
    gcTime: 0,
  });
  if (!data) return error ? <Failure error={error} /> : <Loading>Reading the dead letters…</Loading>;
  return (
    <Stack gap="sm">
      <Failure error={error} />
      <Empty>
        {plural(data.letters.length + data.unlisted, 'dead letter')}, oldest first.
        {data.unlisted > 0 && ` Only the first ${data.letters.length} are listed.`}
      </Empty>
      <ul className="entries">
        {data.letters.map((letter) => (
          <Row key={letter.id} subscription={subscription} letter={letter} />
        ))}
      </ul>
    </Stack>
  );
}

export function Letters({ subscription: { name, deadLetters } }: { subscription: Subscription }) {
  const actions = (
    <>
      <ActButton step={{ act: () => redrive(name, []) }}>Redrive all</ActButton>
      <ActButton step={{ risk: discarding(name, []) }}>Discard all</ActButton>
    </>
  );
  return (
    <Section title="Dead letters" actions={deadLetters > 0 && actions}>
      {deadLetters > 0 ? <List subscription={name} count={deadLetters} /> : <Empty>There are no dead letters.</Empty>}
    </Section>
  );
}
