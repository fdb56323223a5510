// Fails if a folder imports from its own line of LAYERS or from one below it.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

const LAYERS = [
  ['lib/base', 'lib/sql', 'lib/consumer'],
  ['lib/model'],
  ['lib/values'],
  ['lib/match'],
  ['lib/binlog', 'lib/schema'],
  ['lib/options', 'lib/store'],
  ['lib/formats'],
  ['lib/targets'],
  ['lib/config'],
  ['lib/import', 'lib/transform'],
  ['lib/source', 'lib/rules'],
  ['lib/merge'],
  ['lib/jobs'],
  ['lib/reader', 'lib/route', 'lib/deliver'],
  ['lib/monitor', 'lib/trace'],
  ['lib/operate'],
  ['lib/local', 'lib/review'],
  ['lib/console'],
  ['lib/cli', 'functions', 'infra'],
];

const folderOf = (path: string) => path.split(sep, path.startsWith(`lib${sep}`) ? 2 : 1).join('/');
const layerOf = (folder: string) => LAYERS.findIndex((layer) => layer.includes(folder));

const files = ['lib', 'functions', 'infra'].flatMap((root) =>
  readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => join(root, name)),
);
for (const file of files) {
  const from = folderOf(file);
  for (const [, specifier = ''] of readFileSync(file, 'utf8').matchAll(/(?:from |import\(?\s*)'(\.[^']+)'/g)) {
    const to = folderOf(join(dirname(file), specifier));
    if (to === from || (layerOf(to) >= 0 && layerOf(to) < layerOf(from))) continue;
    console.error(`${file} imports ${specifier}, but ${from} may import only from the layers above it.`);
    process.exitCode = 1;
  }
}
