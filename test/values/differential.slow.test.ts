import { describe, expect, test } from 'vitest';
import { ByteWriter } from '../../lib/base/byte-writer.ts';
import { bytesPerCharacter, charsetOfCollation } from '../../lib/values/charsets.ts';
import { textWriter } from '../../lib/values/text.ts';
import { QUICK_DDL } from '../schema/differential.ts';
import { type ServerOptions, startServer, type TestServer } from '../support/mysql.ts';
import { serverCharacters } from '../support/oracle-charsets.ts';
import { charsetsOf, checkRandomTables } from './differential.ts';

const FIRST_SEED = Number(process.env.ROWFAN_TEST_FIRST_SEED ?? 1000);
const TABLES = 30;

async function withServer(options: ServerOptions, check: (server: TestServer) => Promise<void>) {
  const server = await startServer({ ...options, gtid: false, flags: [...QUICK_DDL, ...(options.flags ?? [])] });
  await check(server).finally(() => server.stop());
}

describe('random tables and boundary values decode as SELECT shows them', () => {
  test.each(
    Object.entries<ServerOptions>({
      'MySQL 5.7': { kind: '5.7' },
      'MySQL 8.0': { kind: '8.0' },
      'MySQL 9 with FULL metadata': { kind: '9', fullMetadata: true },
      'MariaDB with FULL metadata': { kind: 'mariadb', fullMetadata: true },
      'MariaDB with compressed events, and times as stored before MySQL 5.6': {
        kind: 'mariadb',
        flags: ['--mysql56-temporal-format=OFF', '--log-bin-compress', '--log-bin-compress-min-len=10'],
      },
    }).map(([name, options], i) => [name, options, FIRST_SEED + i * TABLES] as const),
  )('%s', (_, options, seed) =>
    withServer(options, async (server) => {
      expect((await checkRandomTables(server, seed, TABLES)).length).toBeGreaterThan(TABLES);
    }),
  );
});

function decoded(bytes: Buffer, write: ReturnType<typeof textWriter>): string {
  const out = new ByteWriter(16);
  write(out, bytes, 0, bytes.length);
  return JSON.parse(out.take().toString());
}

test.each(['5.7', '9', 'mariadb'] as const)(
  'every collation and legacy character of %s reads as it does there',
  (kind) =>
    withServer({ kind }, async (server) => {
      const table = kind === 'mariadb' ? 'COLLATION_CHARACTER_SET_APPLICABILITY' : 'COLLATIONS';
      const collations = await server.sql<{ id: number; charset: string }>(
        `SELECT ID AS id, CHARACTER_SET_NAME AS charset FROM information_schema.${table}`,
      );
      expect(collations.map(({ id }) => [id, charsetOfCollation(id, server.flavor)])).toEqual(
        collations.map(({ id, charset }) => [id, charset === 'utf8' ? 'utf8mb3' : charset]),
      );

      for (const { name, width } of await charsetsOf(server)) {
        expect(bytesPerCharacter(name), name).toBe(width);
        if (/^(utf|ucs)/.test(name)) continue;
        const characters = await serverCharacters(server, name, width);
        const write = textWriter(name);
        expect(characters.length, name).toBeGreaterThan(127);
        expect(characters.filter(({ bytes, text }) => decoded(bytes, write) !== text).slice(0, 5), name).toEqual([]);
        const run = decoded(Buffer.concat(characters.map(({ bytes }) => bytes)), write);
        expect(run === characters.map(({ text }) => text).join(''), `all of ${name} in one value`).toBe(true);
      }
    }),
);
