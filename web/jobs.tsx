// Backfills, verifies and replays, newest first.
import { Group, Progress, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Tone } from '../lib/monitor/states.ts';
import type { Job } from './api.ts';
import { ago } from './format.ts';
import { Message, StateBadge } from './parts.tsx';

const TONES: Record<Job['state'], Tone> = {
  pending: 'plain',
  running: 'plain',
  cancelling: 'warning',
  cancelled: 'warning',
  finished: 'good',
  failed: 'bad',
};

export const JobList = ({ jobs, now, beside }: { jobs: Job[]; now: number; beside: (job: Job) => ReactNode }) => (
  <ul className="entries">
    {jobs.toReversed().map((job) => (
      <Stack component="li" gap={6} key={`${job.stream}/${job.id}`}>
        <Group justify="space-between" gap="xs">
          <Group gap="xs">
            <span className="mono words">{job.id}</span>
            <StateBadge state={[job.state, TONES[job.state]]} />
          </Group>
          {beside(job)}
        </Group>
        {!job.hasEnded && (
          <Progress value={Math.floor(100 * (job.fraction ?? 0))} aria-label={`Progress of ${job.id}`} />
        )}
        {job.progress !== job.state && (
          <Text size="sm">
            <Message text={job.progress} />
          </Text>
        )}
        <Text size="xs" c="dimmed" className="words">
          On stream {job.stream}, submitted {ago(job.submittedAt, now)}
          {job.endedAt !== undefined && `, ended ${ago(job.endedAt, now)}`}
          {job.reason && `. The copy asked for it: ${job.reason}`}
        </Text>
      </Stack>
    ))}
  </ul>
);
