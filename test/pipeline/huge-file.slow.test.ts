// One transaction can push a binlog file past 4 GiB, where the offsets in event headers wrap.
import { expect, it } from 'vitest';
import { workspace } from '../support/cli.ts';
import { keepFilesOnDisk } from '../support/in-memory.ts';
import { MEASURED, MEMORY_LIMIT_MB, peakMegabytes } from '../support/memory.ts';
import { startServer } from '../support/mysql.ts';
import { CREATE_SHOP, shopConfig, TO_FILE } from '../support/shop.ts';

keepFilesOnDisk();

it('reads a transaction of over 4 GiB, and resumes beyond it', async () => {
  const server = await startServer({ gtid: false, flags: ['--binlog-cache-size=1M'] });
  await server.sql(...CREATE_SHOP, 'CREATE TABLE shop.ballast (id INT, bytes LONGBLOB) ENGINE = BLACKHOLE');
  const subscriptions = { all: { ...TO_FILE, tables: ['shop.items'] } };
  const space = workspace(shopConfig({ main: server }, subscriptions), MEASURED);
  await space.ok('run', '--once');

  const rounds = Array.from({ length: 4200 }, (_, id) => [
    `INSERT INTO shop.items (id, n) VALUES (${id}, 0)`,
    `INSERT INTO shop.ballast VALUES (${id}, REPEAT('x', 1048576))`,
  ]);
  await server.sql('BEGIN', ...rounds.flat(), 'COMMIT', 'INSERT INTO shop.items (id, n) VALUES (4200, 0)');
  await space.ok('run', '--once');
  expect(peakMegabytes(space)).toBeLessThan(MEMORY_LIMIT_MB);
  const events = space.events('events.jsonl');
  expect(events.map(({ after }) => after.id)).toEqual(Array.from({ length: 4201 }, (_, id) => id));

  const logs = await server.sql<{ Log_name: string; File_size: number }>('SHOW BINARY LOGS');
  const huge = logs.find(({ File_size }) => File_size > 2 ** 32)!;
  const { stdout } = await space.ok('tail', server.url, '--once', '--from', `${huge.Log_name}:${huge.File_size}`);
  expect(JSON.parse(stdout)).toMatchObject({ after: { id: 4200 } });
  await server.stop();
});
