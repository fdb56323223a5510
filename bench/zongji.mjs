// The peer: @vlasky/zongji, printing one JSON line per change. Arguments: the server's URL, the changes to expect, and TLS.
import { writeSync } from 'node:fs';
import ZongJi from '@vlasky/zongji';

const url = new URL(process.argv[2]);
let left = Number(process.argv[3]);
let lines = '';

const zongji = new ZongJi({
  host: url.hostname,
  port: Number(url.port),
  user: url.username,
  password: url.password,
  dateStrings: true,
  ...(process.argv[4] !== 'off' && { ssl: { rejectUnauthorized: false } }),
});
zongji.on('error', (error) => {
  throw error;
});
zongji.on('binlog', (event) => {
  if (!event.rows) return;
  const op = event.getEventName();
  const { parentSchema: database, tableName: table } = event.tableMap[event.tableId];
  const { timestamp: time, gtid: tx, nextPosition: position } = event;
  for (const row of event.rows) lines += `${JSON.stringify({ op, database, table, time, tx, position, row })}\n`;
  left -= event.rows.length;
  if (lines.length < 65_536 && left > 0) return;
  writeSync(1, lines);
  lines = '';
  if (left <= 0) process.exit(0);
});
zongji.start({
  serverId: 1000,
  filename: 'binlog.000001',
  position: 4,
  includeEvents: ['tablemap', 'writerows', 'updaterows', 'deleterows'],
});
