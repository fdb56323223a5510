import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  closeSync,
  constants,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { open } from '../../lib/targets/file/open.ts';
import { range } from '../deliver/harness.ts';
import { scratchFolder } from '../support/scratch.ts';
import { seededRandom } from '../support/shop.ts';

const STATE = scratchFolder();
const lines = (...ids: number[]) => ids.map((id) => `{"id":"${id}"}\n`).join('');
const payload = (text: string, group = 'g0') => ({ id: '', group, body: Buffer.from(text) });

const openFile = (path: string, stopping?: AbortSignal) =>
  open({ path }, { store: { folder: STATE }, traits: { hasIds: true }, stopping });

async function fileWith(content: string) {
  const path = join(scratchFolder(), 'events.jsonl');
  writeFileSync(path, content);
  return { path, target: await openFile(path), read: () => readFileSync(path, 'utf8') };
}

describe('file', () => {
  test('a power cut at any byte of a write leaves no torn or repeated line', async () => {
    const cutOff = lines(2, 3, 4);
    for (let length = 0; length <= cutOff.length; length++) {
      const { target, read } = await fileWith(lines(1) + cutOff.slice(0, length));
      await target.send(payload(cutOff));
      await target.send(payload(lines(5)));
      expect(read()).toBe(lines(1, 2, 3, 4, 5));
    }
  });

  test('each group skips what it wrote before the kill', async () => {
    const { target, read } = await fileWith(lines(1, 20, 2, 21));
    await target.send(payload(lines(20, 21, 22), 'g1'));
    await target.send(payload(lines(1, 2, 3)));
    expect(read()).toBe(lines(1, 20, 2, 21, 22, 3));
  });

  test.each([10, 70_000, 700_000])(
    'lines of up to %i bytes are found among megabytes of other groups',
    async (size) => {
      const random = seededRandom(size);
      const line = (id: string) => `{"id":"${id}","text":"${'x'.repeat(random(size))}"}\n`;
      const own = Array.from({ length: 12 }, (_, i) => line(`own-${i}`));
      const others = () => `{"id":"other","text":"${'y'.repeat(random(300_000))}"}\n`;
      const content = own.slice(0, 9).map((each) => each + others());
      const { target, read } = await fileWith(content.join(''));
      await target.send(payload(own.join('')));
      expect(read() === [...content, ...own.slice(9)].join('')).toBe(true);
    },
  );

  test('in a format without ids, a line that the file already has is written again', async () => {
    const { path, read } = await fileWith('same\n');
    const target = await open({ path }, { store: { folder: STATE }, traits: { hasIds: false } });
    await target.send(payload('same\n'));
    expect(read()).toBe('same\nsame\n');
  });

  test('a killed run leaves a torn line of any group, and only that is removed', async () => {
    const { path, target, read } = await fileWith(lines(1));
    const torn = `{"id":"${'x'.repeat(200_000)}`;
    const script = `
      const { fileLock } = await import('./lib/targets/file/lock.ts');
      const { appendFileSync, statSync } = await import('node:fs');
      const [, path, state] = process.argv;
      const { ino, size } = statSync(path);
      (await fileLock(state, path)()).announce({ inode: ino, start: size, end: size + 300_000 });
      appendFileSync(path, '{"id":"2"}\\n{"id":"' + 'x'.repeat(200_000));`;
    execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script, path, STATE]);
    expect(read()).toBe(lines(1, 2) + torn);
    await target.send(payload(lines(3), 'g1'));
    await target.send(payload(lines(2, 4)));
    expect(read()).toBe(lines(1, 2, 3, 4));
  });

  test.each(['my notes', '{"id":"mine"}', '{"id":"mi', '{"data":[{'])(
    "another's last line, %s, is kept",
    async (own) => {
      const { target, read } = await fileWith(own);
      await target.send(payload(lines(1)));
      expect(read()).toBe(`${own}\n${lines(1)}`);
    },
  );

  test.each([lines(3), '{"data":[],"id":3}\n'])(
    'what another run wrote after this one began is not repeated',
    async (line) => {
      const { path, target, read } = await fileWith('');
      await target.send(payload(lines(1)));
      appendFileSync(path, lines(2) + line);
      await target.send(payload(lines(20), 'g1'));
      await target.send(payload(line + lines(4)));
      expect(read()).toBe(lines(1, 2) + line + lines(20, 4));
    },
  );

  test('a named pipe takes nothing without a reader, and keeps what one leaves for the next', async () => {
    const path = join(scratchFolder(), 'pipe');
    execFileSync('mkfifo', [path]);
    const target = await openFile(path);
    const openReader = () => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    await expect(target.send(payload(lines(1)))).rejects.toThrow('nothing is reading');
    const first = openReader();
    await target.send(payload(lines(1)));
    closeSync(first);
    await expect(target.send(payload(lines(2)))).rejects.toThrow('nothing is reading');
    const second = openReader();
    await target.send(payload(lines(2)));
    const buffer = Buffer.alloc(100);
    expect(buffer.toString('utf8', 0, readSync(second, buffer))).toBe(lines(1, 2));
    closeSync(second);
    await target.close();
  });

  test('a named pipe that is made anew is opened anew, and a full one ends with a whole line', async () => {
    const path = join(scratchFolder(), 'pipe');
    execFileSync('mkfifo', [path]);
    const target = await openFile(path);
    const openReader = () => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const first = openReader();
    await target.send(payload(lines(1)));
    closeSync(first);
    rmSync(path);
    execFileSync('mkfifo', [path]);
    const second = openReader();
    const all = lines(2).repeat(20_000);
    const sent = target.send(payload(all));
    const buffer = Buffer.alloc(all.length);
    for (let at = 0; at < all.length; ) {
      at += await vi.waitFor(() => readSync(second, buffer, at, all.length - at, null) || expect.unreachable());
      expect(at % lines(2).length).toBe(0);
    }
    await sent;
    expect(buffer.toString()).toBe(all);
    closeSync(second);
    await target.close();
  });

  test('a named pipe whose reader takes nothing does not hold up a shutdown', async () => {
    const path = join(scratchFolder(), 'pipe');
    execFileSync('mkfifo', [path]);
    const target = await openFile(path, AbortSignal.abort());
    const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    await expect(target.send(payload(lines(1).repeat(200_000)))).rejects.toThrow('stopped reading');
    closeSync(reader);
    await target.close();
  });

  test('a write that runs out of room is taken back', async () => {
    const { path, read } = await fileWith(lines(1));
    const script = `
      const { open } = await import('./lib/targets/file/open.ts');
      const body = Buffer.from('{"id":"2"}\\n'.repeat(500_000));
      const target = await open({ path: process.argv[1] }, { store: { folder: process.argv[2] }, traits: { hasIds: true } });
      await target.send({ group: 'g0', body }).catch((error) => console.log(error.message));`;
    const node = [process.execPath, '--import', 'tsx', '--input-type=module', '-e', script, path, STATE];
    const output = execFileSync('sh', ['-c', 'ulimit -f 2048 && exec "$@"', 'sh', ...node], { encoding: 'utf8' });
    expect(output).toMatch(/Cannot write to .*EFBIG/);
    expect(read()).toBe(lines(1));
  });

  test('goes on in a new file after a rename', async () => {
    const { path, target, read } = await fileWith('');
    await target.send(payload(lines(1)));
    renameSync(path, `${path}.1`);
    await target.send(payload(lines(2)));
    expect([readFileSync(`${path}.1`, 'utf8'), read()]).toEqual([lines(1), lines(2)]);
  });

  test('groups and subscriptions that share it never mix their lines', async () => {
    const { path, target, read } = await fileWith('');
    const other = await openFile(path);
    const texts = range(1, 8).map((id) => lines(id).repeat(100_000));
    await Promise.all(texts.map((text, at) => (at % 2 ? target : other).send(payload(text, `g${at}`))));
    expect(read() === texts.join('')).toBe(true);
  });

  test('its folder is created, and a path that cannot be written fails at the start', async () => {
    const folder = scratchFolder();
    await (await openFile(join(folder, 'a/b/out'))).send(payload(lines(1)));
    expect(readFileSync(join(folder, 'a/b/out'), 'utf8')).toBe(lines(1));
    for (const path of ['a', 'a/b/out/more'])
      await expect(openFile(join(folder, path))).rejects.toThrow('deliver.file.path');
  });
});
