// Random tables with random keys. What SELECT gives a backfill must be the very text that the binlog gave.
import { expect } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { JSON_NULL, sliceMembers } from '../../lib/model/json.ts';
import type { Chunk } from '../../lib/source/chunks/chunk.ts';
import { openChunkSource } from '../../lib/source/chunks/chunks.ts';
import { workspace } from '../support/cli.ts';
import type { TestServer } from '../support/mysql.ts';
import { testRuntime } from '../support/runtime.ts';
import { shopConfig } from '../support/shop.ts';
import { charsetsOf } from '../values/differential.ts';
import { seeded } from '../values/random.ts';
import { randomType } from '../values/random-columns.ts';

/** The server cannot index that type, or not so much of it. */
const NOT_A_KEY = /KEY|INDEX|SPATIAL|JSON|VECTOR|ROWSIZE|COMPRESSED/;

async function createRandomTables(server: TestServer, count: number): Promise<Map<string, string>> {
  const abilities = { ...server, charsets: (await charsetsOf(server)).map(({ name }) => name) };
  const created = new Map<string, string>();
  for (let seed = 1; created.size < count; seed++) {
    const random = seeded(seed);
    const columns = random.list(random.int(3, 8), (i) => ({ name: `\`c"${i}\``, ...randomType(random, abilities) }));
    const key = columns.slice(0, random.int(1, 3)).toReversed();
    if (key.some(({ length }) => length === 0)) continue;
    const parts = key.map(
      ({ name, type, length }) =>
        name +
        (/text|blob/.test(type) ? '(20)' : /char|binary/.test(type) && seed % 2 && length > 2 ? '(2)' : '') +
        random.pick('', '', ' DESC'),
    );
    const create = `CREATE TABLE shop.t${seed} (${columns.map(({ name, sql }) => `${name} ${sql}`).join()}, PRIMARY KEY (${parts.join()}))`;
    const refusal = await server.sql(create).then(
      () => undefined,
      (error) => error,
    );
    if (refusal && !NOT_A_KEY.test(refusal.code) && !/key|index/i.test(refusal.message)) throw refusal;
    if (refusal) continue;
    // Few values for each part, so that rows share the first parts of their keys.
    const pools = columns.map((column) => random.list(key.length > 1 ? 4 : 12, () => column.value()));
    const value = (i: number) => (i >= key.length && random.chance(0.1) ? 'NULL' : random.pick(...pools[i]));
    await server.sql(
      `INSERT IGNORE INTO shop.t${seed} VALUES ${random.list(12, () => `(${columns.map((_, i) => value(i)).join()})`).join()}`,
    );
    created.set(`t${seed}`, create.replace(/\('.*?'\)/g, '(…)'));
  }
  const labels = Array.from({ length: 64 }, (_, i) => `'l${i}'`);
  await server.sql(
    `CREATE TABLE shop.top_bit (s SET(${labels.join()}) PRIMARY KEY)`,
    "INSERT INTO shop.top_bit VALUES ('l0'), ('l62'), ('l63'), ('l0,l63'), ('l1,l63')",
  );
  await server.sql(
    'CREATE TABLE shop.collated (s VARCHAR(9) CHARSET latin1 COLLATE latin1_german2_ci PRIMARY KEY)',
    "INSERT INTO shop.collated VALUES ('ä'), ('ad'), ('af'), ('B'), ('a'), ('ß')",
  );
  return created;
}

const rowOf = (members: Map<string, string>) => `${members.get('key')} ${members.get('after')}`;
const rowsOf = ({ bytes, ends }: Chunk) =>
  ends.map((end, i) => rowOf(sliceMembers(bytes.toString('utf8', ends[i - 1] ?? 0, end))));

export async function checkChunks(server: TestServer, count: number): Promise<void> {
  await server.sql('DROP DATABASE IF EXISTS shop', 'CREATE DATABASE shop');
  await server.sql("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'");
  const space = workspace(shopConfig({ main: server }));
  await space.ok('run', '--once');
  const created = await createRandomTables(server, count);
  await space.ok('run', '--once');
  const logged = space.lines('events.jsonl').map((line) => sliceMembers(line));

  // Inside JSON, 5.7's SELECT prints a whole DOUBLE without ".0". An event spells JSON's null as it does SQL's.
  const comparable = (rows: string[]) =>
    rows
      .map((row) => row.replaceAll(JSON_NULL, 'null'))
      .map((row) => (server.version.startsWith('5') ? row.replace(/\.0(?=[,\]}])/g, '') : row))
      .sort();
  const scope = new AbortController();
  const cursor = { timeline: 1, server: '', file: 'binlog.000001', offset: 4, fileTime: 0, time: 0 };
  const [config] = loadConfig(`${space.folder}/rowfan.yaml`).streams[0].sources;
  const source = await openChunkSource(config, cursor, {
    stream: 'shop',
    runtime: testRuntime(),
    signal: scope.signal,
  });
  try {
    const tables = await source.tables({ wanted: ({ database }) => database === 'shop', expected: [] });
    expect(tables).toHaveLength(count + 2);
    for (const found of tables) {
      const table = found.definition;
      const events = logged.filter((event) => event.get('table') === `"${table.name}"`);
      const expected = comparable(events.map(rowOf));
      const scan = await source.plan(found);
      const scanned: string[] = [];
      const until = (await source.scan(scan, 'last', cursor)).chunk.last;
      for (let after, isLast = false; !isLast && scanned.length <= events.length; ) {
        const next = await source.scan(scan, { after, limit: 2, until }, cursor);
        scanned.push(...rowsOf(next.chunk));
        isLast = next.isLast || next.chunk.marks.includes(true);
        after = next.chunk.last;
      }
      expect(comparable(scanned), created.get(table.name)).toEqual(expected);
      const keys = events.map((event) => sliceMembers(event.get('key')));
      const byKey = rowsOf(await source.read(scan, scan.only(keys), cursor));
      expect(comparable(byKey), `By key: ${created.get(table.name)}`).toEqual(expected);
    }
  } finally {
    scope.abort();
    await server.sql('SET sql_mode = DEFAULT');
  }
}
