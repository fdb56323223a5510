// One change, as the live view, a trace and a preview show it. Values stay JSON text, so that no digit is lost.
import './change.css';
import { Button, Text } from '@mantine/core';
import { useState } from 'react';
import { printable } from '../lib/base/text.ts';
import { plainValue, sliceElements, sliceMembers } from '../lib/model/json.ts';

const LONGEST_VALUE = 160;

type Row = Map<string, string>;
export type ChangeEvent = ReturnType<typeof readEvent>;

export function readEvent(json: string) {
  const members = sliceMembers(json);
  const text = (name: string) => (members.get(name)?.[0] === '"' ? plainValue(members.get(name)!) : '');
  const row = (name: string) => (members.get(name)?.[0] === '{' ? sliceMembers(members.get(name)!) : undefined);
  return {
    id: text('id'),
    op: text('op'),
    source: text('source'),
    database: text('database'),
    table: text('table'),
    time: text('time'),
    sequence: text('sequence'),
    position: text('position'),
    reason: text('reason'),
    before: row('before'),
    after: row('after'),
    key: row('key'),
    match: row('match'),
    set: row('set'),
    changed: sliceElements(members.get('changed') ?? '[]').map(plainValue),
  };
}

const pairs = (row: Row = new Map()) =>
  printable([...row].map(([name, json]) => `${name}=${json === 'null' ? 'NULL' : json}`).join(', '));

export const keyText = ({ key, match }: ChangeEvent): string => pairs(key ?? match);
export const tableText = ({ database, table }: ChangeEvent): string =>
  table ? printable(`${database}.${table}`) : 'any table';

export const Op = ({ op }: { op: string }) => (
  <span className="op" data-tone={{ insert: 'good', delete: 'bad', truncate: 'bad', gap: 'warning' }[op] ?? 'plain'}>
    {op}
  </span>
);

function Value({ json }: { json: string | undefined }) {
  const [isOpen, setOpen] = useState(false);
  if (json === undefined) return <span className="no-value">absent</span>;
  if (json === 'null') return <span className="null">NULL</span>;
  const isLong = json.length > LONGEST_VALUE;
  return (
    <>
      <span className="words mono">
        {printable(isLong && !isOpen ? `${json.slice(0, LONGEST_VALUE).toWellFormed()}…` : json)}
      </span>
      {isLong && (
        <Button
          variant="default"
          size="compact-xs"
          display="block"
          mt={4}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          {isOpen ? 'Show less' : 'Show all'}
        </Button>
      )}
    </>
  );
}

function inWords({ op, source, reason, match, set }: ChangeEvent): string {
  if (op === 'truncate') return `Every row that the table had on ${source} was removed.`;
  if (op === 'ddl') return "The table's definition changed. The statement is not shown, since it may hold values.";
  if (op === 'gap') return `Rows changed in a way that cannot be sent as events. ${printable(reason)}`;
  if (op !== 'cascade') return 'This event has no row.';
  return `A foreign key ${set ? `set ${pairs(set)} in` : 'deleted'} the rows with ${pairs(match)}, if there were any.`;
}

export function ChangeValues({ event }: { event: ChangeEvent }) {
  const { before, after, changed } = event;
  const sides = Object.entries({ Old: before, New: after }).filter((side): side is [string, Row] => !!side[1]);
  if (sides.length === 0)
    return (
      <Text size="sm" className="words">
        {inWords(event)}
      </Text>
    );
  const columns = new Set(sides.flatMap(([, row]) => [...row.keys()]));
  return (
    <table className="row-values" aria-label="Values">
      <thead>
        <tr>
          <th scope="col">Column</th>
          {sides.map(([name]) => (
            <th key={name} scope="col">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {[...columns].map((column) => (
          <tr key={column} data-changed={changed.includes(column) || undefined}>
            <th scope="row">
              <span className="words">{printable(column)}</span>
              {changed.includes(column) && <span className="changed"> changed</span>}
            </th>
            {sides.map(([name, row]) => (
              <td key={name}>
                <Value json={row.get(column)} />
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export const Change = ({ event }: { event: ChangeEvent }) => (
  <div className="change">
    <div className="change-head">
      <Op op={event.op} />
      <strong className="words">{tableText(event)}</strong>
      <span className="words mono">{keyText(event)}</span>
    </div>
    <Text size="xs" c="dimmed" className="words">
      <time dateTime={`${event.time.slice(0, 23)}Z`}>{event.time.replace('T', ' ').replace('Z', ' UTC')}</time> on{' '}
      {event.source}, at {event.position}
    </Text>
    <ChangeValues event={event} />
  </div>
);
