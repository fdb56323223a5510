import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';

const FILES = readdirSync('docs').map((file) => `docs/${file}`);
const PAGES = FILES.filter((file) => file.endsWith('.md'));

const matches = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, found]) => found!);
const proseOf = (page: string) => readFileSync(page, 'utf8').replace(/^ *```.*?^ *```/gms, '');

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  matches(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
}

describe.each(['README.md', 'CHANGELOG.md', ...PAGES])('%s', (page) => {
  it('links only to files and headings that exist', () => {
    const links = matches(proseOf(page), /\]\((?!https?:)([^)]+)\)/g);
    expect(links.filter((link) => !leadsSomewhere(page, link))).toEqual([]);
  });

  it('names only source files that exist', () => {
    const paths = matches(proseOf(page), /`((?:lib|test|infra|functions|scripts|bench)\/[\w./-]*)`/g);
    expect(paths.filter((path) => !existsSync(path))).toEqual([]);
  });
});

it('the README lists every page and picture', () => {
  const readme = proseOf('README.md');
  expect(FILES.filter((file) => !readme.includes(`](${file})`))).toEqual([]);
});
