// A measure's latest value, beside its last few minutes.
import { Text } from '@mantine/core';
import { Area, AreaChart, CartesianGrid, Tooltip, XAxis, YAxis } from 'recharts';
import { durationText } from '../lib/base/durations.ts';
import type { History, Series } from '../lib/console/history.ts';
import { countText } from './format.ts';

/** `least` keeps a chart flat while its values are too small to matter. */
const MEASURES = {
  rate: { name: 'Rate', least: 1, text: (value: number) => `${countText(value)}/s` },
  lag: { name: 'Lag', least: 2000, text: durationText },
  backlog: { name: 'Backlog', least: 4, text: countText },
};

interface Props {
  history: History;
  /** A key of `history.series`. */
  id: string;
  measure: keyof Series;
}

function pointsOf({ history, id, measure }: Props) {
  const values = history.series[id]?.[measure] ?? [];
  const { name, least, text } = MEASURES[measure];
  const latest = values.at(-1) ?? null;
  return {
    name,
    text,
    now: latest === null ? '–' : text(latest),
    top: Math.max(least, ...values.map((value) => value ?? 0)),
    points: values.map((value, at) => ({ time: history.times[at]!, value })),
  };
}

const LINE = {
  dataKey: 'value',
  type: 'monotone',
  stroke: 'var(--chart)',
  strokeWidth: 1.5,
  fill: 'var(--chart)',
  fillOpacity: 0.12,
  isAnimationActive: false,
} as const;
const TICK = { fill: 'var(--mantine-color-dimmed)', fontSize: 11 };
const clockText = (time: number) => new Date(time).toLocaleTimeString('en-GB');

export function Spark(props: Props) {
  const { name, now, top, points } = pointsOf(props);
  return (
    <div>
      <Text size="xs" c="dimmed" truncate>
        {name}{' '}
        <Text span inherit fw={600} c="var(--mantine-color-text)">
          {now}
        </Text>
      </Text>
      <div aria-hidden>
        <AreaChart
          responsive
          width="100%"
          height={26}
          data={points}
          margin={{ top: 2, bottom: 1 }}
          accessibilityLayer={false}
        >
          <YAxis hide domain={[0, top]} />
          <Area {...LINE} activeDot={false} />
        </AreaChart>
      </div>
    </div>
  );
}

export function Chart(props: Props) {
  const { name, text, now, top, points } = pointsOf(props);
  return (
    <div className="card">
      <Text size="sm" c="dimmed">
        {name}
      </Text>
      <Text size="xl" fw={600}>
        {now}
      </Text>
      <div aria-hidden>
        <AreaChart
          responsive
          width="100%"
          height={110}
          data={points}
          margin={{ top: 10, right: 4 }}
          accessibilityLayer={false}
        >
          <CartesianGrid vertical={false} stroke="var(--line)" />
          <XAxis
            dataKey="time"
            tickFormatter={clockText}
            tick={TICK}
            minTickGap={60}
            tickLine={false}
            stroke="var(--line)"
            height={20}
          />
          <YAxis
            domain={[0, top]}
            ticks={[0, top]}
            tickFormatter={text}
            tick={TICK}
            tickLine={false}
            axisLine={false}
            width={52}
          />
          <Tooltip
            labelFormatter={(time) => clockText(Number(time))}
            formatter={(value) => [text(Number(value)), name]}
            contentStyle={{ background: 'var(--card)', borderColor: 'var(--line)', borderRadius: 6, fontSize: 12 }}
            isAnimationActive={false}
          />
          <Area {...LINE} />
        </AreaChart>
      </div>
    </div>
  );
}
