// rowfan beside other readers. Each goes from a server's binlog, over TLS, to one JSON line per change in a file.
import { randomBytes } from 'node:crypto';
import { closeSync, fdatasyncSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../test/support/scratch.ts';
import { barChart, type Panel } from './chart.ts';
import { connector, debezium } from './java.ts';
import { interleave, warm } from './measure.ts';
import { mysqlbinlog, onOneCore, onOneThread, runToFile, tail, zongji } from './programs.ts';
import { bulk, oltp } from './recipes.ts';
import { atLeast, atMost, figure, MOST_MEMORY, printUsages, type Section } from './report.ts';
import { serve, workload } from './workloads.ts';

const TLS = 'unverified';

/** `run` flushes every byte twice, to a queue and to the file, where the peers flush nothing. */
function printDiskSpeed(): void {
  const [path, megabyte, count] = [join(scratchFolder(), 'probe'), randomBytes(1e6), 200];
  const file = openSync(path, 'w');
  const started = performance.now();
  for (let written = 0; written < count; written++) {
    writeSync(file, megabyte);
    fdatasyncSync(file);
  }
  console.log(`\nThe disk takes ${figure((count * 1000) / (performance.now() - started))} flushed MB a second.`);
  closeSync(file);
  rmSync(path);
}

export const peers: Section = async ({ scale, rounds, chart }) => {
  printDiskSpeed();
  const verdicts = [];
  const panels: Panel[] = [];
  for (const [recipe, gain] of [[bulk(scale), 1.5] as const, [oltp(scale), 1.3] as const]) {
    const load = await workload(recipe);
    const { name, changes } = load;
    const server = await serve(load);
    const tailing = tail(server, changes, '--tls', TLS);
    const used = await interleave(rounds, {
      tail: tailing,
      thread: onOneThread(tailing),
      core: onOneCore(tailing),
      run: runToFile([server], changes, TLS),
      connector: connector(server, load, TLS),
      mysqlbinlog: mysqlbinlog(server, changes),
      zongji: zongji(server, changes, TLS),
      debezium: debezium(server, load, TLS),
    });
    await server.stop();
    const shown = {
      'rowfan tail': used.tail,
      'rowfan tail, one thread': used.thread,
      'rowfan tail, one core': used.core,
      'rowfan run': used.run,
      'Java connector': used.connector,
      'Java connector, warm': warm(used.connector),
      'mysqlbinlog -vv': used.mysqlbinlog,
      zongji: used.zongji,
      Debezium: used.debezium,
      'Debezium, warm': warm(used.debezium),
    };
    printUsages(load, shown);
    const charted = ['rowfan tail', 'rowfan run', 'Java connector, warm', 'zongji', 'Debezium, warm'] as const;
    panels.push({
      title: `Thousands of changes a second, ${name}`,
      bars: charted.map((what) => [what, Math.round(changes / shown[what].wall / 1000)]),
    });
    verdicts.push(
      atLeast(`zongji's CPU over tail's on one thread, ${name}`, used.zongji.cpu / used.thread.cpu, 5),
      atLeast(`The warm Java connector's over the same, ${name}`, used.connector.warmCpu / used.thread.cpu, 1.3),
      atLeast(`tail's time on one core over two, ${name}`, used.core.wall / used.tail.wall, gain),
      atLeast(`zongji's time over run's, ${name}`, used.zongji.wall / used.run.wall, 3),
      atLeast(`Debezium's time over run's, ${name}`, used.debezium.wall / used.run.wall, 6),
      atMost(`run's memory, ${name}`, used.run.memory, MOST_MEMORY, ' MB'),
    );
  }
  if (chart) writeFileSync(chart, barChart(panels));
  return verdicts;
};
