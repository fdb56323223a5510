// Chromium, and tabs that note whatever a page should never do.
import { existsSync } from 'node:fs';
import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { onPath } from './programs.ts';

/** Without these, Chromium calls its makers. */
const OFF_THE_NETWORK = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-quic',
  '--disable-sync',
  '--no-first-run',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export function launchBrowser(): Promise<Browser> {
  const executablePath = process.env.ROWFAN_TEST_CHROMIUM ?? onPath('chromium');
  if (!executablePath || !existsSync(executablePath)) {
    throw new Error(
      `The tests need Chromium, and found none ${executablePath ? `at ${executablePath}` : 'on the PATH'}. Run "apt-get install chromium", or put its full path in ROWFAN_TEST_CHROMIUM.`,
    );
  }
  return chromium.launch({ executablePath, args: ['--disable-gpu', ...OFF_THE_NETWORK] });
}

/** Runs in the page. Playwright gives a response's body only at its end, which a feed never reaches. */
const LISTEN = `
addEventListener('securitypolicyviolation', (event) =>
  noteOffence('The policy refused ' + event.blockedURI + ' under ' + event.violatedDirective));
const plainFetch = fetch;
fetch = async (...args) => {
  const response = await plainFetch(...args);
  response.clone().body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: noteAnswer })).catch(() => {});
  return response;
};`;

export type Tab = Awaited<ReturnType<typeof openTab>>;

/** A tab with a profile of its own, at `url`. */
export async function openTab(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const { origin } = new URL(url);
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, reducedMotion: 'reduce', ...options });
  /** Errors, dialogs, breaches of the content security policy, and requests to other origins. */
  const offences: string[] = [];
  /** The text of all that the page has fetched. */
  const answers: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => offences.push(`The page threw ${error.stack}`));
  page.on('dialog', (dialog) => {
    offences.push(`A script opened a dialog: ${dialog.message()}`);
    void dialog.dismiss();
  });
  page.on('console', (message) => {
    // The browser logs each refusal of the server's, which the page shows.
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      offences.push(`The page logged ${message.text()}`);
  });
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== origin) offences.push(`The page asked for ${request.url()}`);
  });
  await page.exposeFunction('noteOffence', (text: string) => void offences.push(text));
  await page.exposeFunction('noteAnswer', (text: string) => void answers.push(text));
  await page.addInitScript(LISTEN);
  await page.goto(url);
  return { page, offences, answers, visit: (path: string) => page.goto(origin + path) };
}

/** What axe-core finds in the page as it is now. */
export async function barriersIn(page: Page): Promise<string[]> {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  const violations = await page.evaluate<axe.Result[]>(
    'axe.run({ preload: false, resultTypes: ["violations"] }).then(({ violations }) => violations)',
  );
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}
