// DuckDB, as an independent reader of what goes to S3.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { scratchFolder } from './scratch.ts';

/** Runs `sql` with the objects as files, where it says `s3://lake/`. */
export async function queryLake(objects: Map<string, { bytes: Buffer }>, sql: string) {
  const folder = scratchFolder();
  for (const [key, { bytes }] of objects) {
    mkdirSync(dirname(join(folder, key)), { recursive: true });
    writeFileSync(join(folder, key), bytes);
  }
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  try {
    await connection.run("SET TimeZone = 'UTC'");
    return (await connection.runAndReadAll(sql.replaceAll('s3://lake/', `${folder}/`))).getRowObjectsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}
