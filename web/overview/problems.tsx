// What is wrong, whose it is, and what to do.
import { Group, Stack, Text } from '@mantine/core';
import type { Overview } from '../api.ts';
import { Message, Notice, Section, subscriptionPath, To } from '../parts.tsx';
import { usePages } from './pages.tsx';

const SHOWN = 4;

export function Problems({ overview: { problems, subscriptions } }: { overview: Overview }) {
  const subjects = [...new Set(problems.map(({ subject }) => subject))].map((subject) => ({
    subject,
    subscription: subscriptions.find(({ name }) => subject === `subscription/${name}`),
    messages: problems.filter((problem) => problem.subject === subject).map(({ message }) => message),
  }));
  // What holds up a whole stream comes first, and then what holds up a subscription.
  const rank = ({ subscription }: (typeof subjects)[number]) =>
    !subscription ? 0 : subscription.state[1] === 'bad' ? 1 : 2;
  const { shown, pager } = usePages(
    subjects.toSorted((a, b) => rank(a) - rank(b)),
    SHOWN,
    'problems',
  );
  return (
    <Section title="Needs attention" actions={pager}>
      <Stack gap="xs">
        {shown.map(({ subject, subscription, messages }) => (
          <Notice key={subject} tone="bad">
            <Group gap="sm" align="baseline">
              {subscription ? (
                <To href={subscriptionPath(subscription.name)}>{subscription.name}</To>
              ) : (
                <strong className="words">{subject.replace('/', ' ')}</strong>
              )}
              {subscription && (
                <Text span size="sm" c="dimmed" className="words">
                  {subscription.owner ? `Owner: ${subscription.owner}` : 'It names no owner'}
                </Text>
              )}
            </Group>
            {messages.map((message) => (
              <Text key={message} size="sm" mt={4}>
                <Message text={message} />
              </Text>
            ))}
          </Notice>
        ))}
      </Stack>
    </Section>
  );
}
