// The pages in Chromium, on the demo. The tests share one shop and run in order: those that mend its faults come late.
import { readFileSync } from 'node:fs';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { type Demo, startDemo } from '../../examples/console/demo.ts';
import { barriersIn, launchBrowser, openTab, type Tab } from '../support/browser.ts';
import { workspace } from '../support/cli.ts';
import { until } from '../support/wait.ts';

const EMAILS = '@mail.example';

let demo: Demo;
let browser: Browser;
let served: Awaited<ReturnType<Demo['openConsole']>>;
let tab: Tab;
let page: Page;

beforeAll(async () => {
  browser = await launchBrowser();
  demo = await startDemo({ build: process.env.ROWFAN_TEST_BUILD, history: 20_000 });
  served = await demo.openConsole();
  tab = await openTab(browser, served.url);
  page = tab.page;
});
afterEach(() => {
  expect(tab.offences.splice(0)).toEqual([]);
  expect(tab.answers.join('')).not.toContain(EMAILS);
});
afterAll(() => Promise.all([browser?.close(), demo?.stop()]));

const button = (name: string | RegExp, within: Page | Locator = page) =>
  within.getByRole('button', { name, exact: true });
const link = (name: string, within: Page | Locator = page) => within.getByRole('link', { name, exact: true });
const region = (name: string) => page.getByRole('region', { name, exact: true });
const title = (name: string, within = page) => within.getByRole('heading', { level: 1, name, exact: true });
const dialog = () => page.getByRole('dialog');
const subscriptions = () => page.getByRole('list', { name: 'Subscriptions' }).getByRole('listitem');
const shows = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();
const isFocused = async (control: Locator) => (await control.and(page.locator(':focus')).count()) > 0;

/** How the command line sees a subscription. */
async function statusOf(name: string): Promise<{ paused: boolean; deadLetters: number }> {
  const { stdout } = await workspace().run('status', '--json', '--config', `${demo.folder}/rowfan.yaml`);
  return JSON.parse(stdout).subscriptions.find((each: { name: string }) => each.name === name);
}

/** In both themes, which follow the system's. */
async function expectNoBarriers(): Promise<void> {
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
    expect.soft(await barriersIn(page), `${page.url()} in the ${colorScheme} theme`).toEqual([]);
  }
}

it('the overview has the failing subscription first, with its owner and the remedy', async () => {
  const problems = region('Needs attention');
  await shows(problems, 'rowfan dead-letters skip shipping');
  await shows(problems, '3 dead letters');
  expect(await problems.innerText()).toMatch(/shipping\s+Owner: warehouse@shop\.example.*answered 500.*analytics/s);
  expect(await subscriptions().first().innerText()).toMatch(/^shipping\s+failing/i);
  expect(await subscriptions().count()).toBe(6);
  await expectNoBarriers();
});

it('a view has a URL without the token, which survives a reload', async () => {
  for (const [name, path] of [
    ['shard-2', '/sources/shop/shard-2'],
    ['billing', '/subscriptions/billing'],
  ] as const) {
    await link(name).click();
    expect(page.url()).toBe(new URL(path, served.url).href);
    await page.reload();
    await title(name).waitFor();
    await shows(page, name === 'billing' ? "status IN ('paid', 'refunded')" : 'binlog.000001');
    await expectNoBarriers();
    await page.goBack();
    await title('Overview').waitFor();
  }
  await tab.visit('/subscriptions/nobody');
  await title('No such subscription').waitFor();
});

it('the theme can be chosen, and is kept', async () => {
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await button('Switch to the dark theme').click();
  await page.reload();
  await button('Switch to the light theme').waitFor();
  expect(await background()).not.toBe(light);
  await page.evaluate("localStorage.removeItem('mantine-color-scheme-value')");
});

it('the keyboard alone pauses and resumes', async () => {
  async function tabTo(control: Locator) {
    await control.waitFor();
    for (let presses = 0; !(await isFocused(control)); presses++) {
      expect(presses).toBeLessThan(30);
      await page.keyboard.press('Tab');
    }
  }
  await tab.visit('/');
  await tabTo(link('Skip to the page'));
  await page.keyboard.press('Enter');
  await tabTo(link('search'));
  await page.keyboard.press('Enter');
  await title('search').waitFor();
  await tabTo(button('Pause'));
  await page.keyboard.press('Enter');
  await shows(page.getByRole('status'), 'Paused search');
  expect(await statusOf('search')).toMatchObject({ paused: true });

  await button('Resume').waitFor();
  await page.keyboard.press('Space');
  await shows(page.getByRole('status'), 'Resumed search');
  await button('Pause').waitFor();
});

it("a backfill's refusal is shown in its form", async () => {
  await tab.visit('/subscriptions/search');
  await button('Backfill').click();
  await button('Start backfill', dialog()).click();
  await shows(dialog().getByRole('alert'), 'is a folder of binlog files, and a backfill needs a server');
  await expectNoBarriers();
  await page.keyboard.press('Escape');
  await until('the focus to come back', () => isFocused(button('Backfill')));
});

it('live shows old and new values, and HTML in a value stays text', async () => {
  const HTML = '<img src=x onerror=alert(1)>';
  await link('Live').click();
  const changes = page.getByRole('list', { name: 'Changes, newest first' });
  await shows(changes, 'customers');
  await page.getByLabel('Table').fill('shop_2.orders');
  await changes.getByText('customers').first().waitFor({ state: 'detached' });
  // It is a sample, so such a change is made until one shows.
  const ours = changes.getByRole('button', { name: /update shop_2\.orders id="\d{3}" / }).first();
  let id = 100;
  await until('the change', () => {
    demo.setOrder((id += 3), { note: 'plain' });
    demo.setOrder(id, { note: HTML });
    return ours.waitFor({ timeout: 1500 }).then(
      () => true,
      () => false,
    );
  });
  await button('Pause').click();
  await ours.click();
  const note = region('Chosen change').getByRole('row', { name: /^note changed/ });
  expect(await note.getByRole('cell').allInnerTexts()).toEqual(['"plain"', `"${HTML}"`]);
  expect(await page.getByRole('main').locator('img').count()).toBe(0);
  await expectNoBarriers();
  // Or the search for emails after each test would prove nothing.
  expect(tab.answers.join('')).toContain('\\"tier\\":');
});

it('trace gives the life of order 42, and what each subscription made of it', async () => {
  await link('Trace').click();
  await page.getByLabel('Table').fill('shop_*.orders');
  await page.getByLabel('Key').fill('id=42');
  await page.keyboard.press('Enter');
  await page.waitForURL(/key=id%3D42/);
  await page.reload();
  await shows(page.getByRole('status'), 'Found 6 changes.');
  const steps = region('Changes, newest first')
    .getByRole('listitem')
    .filter({ has: page.getByRole('table') });
  const [refund, , , payment] = await steps.allInnerTexts();
  expect(refund).toMatch(/status changed\s+"shipped"\s+"refunded"/);
  expect(refund).toMatch(/shipping\s+skipped\s+Not sent, by where/i);
  expect(refund).toContain('2 subscriptions do not take this table');
  expect(payment).toMatch(/billing\s+delivered/i);
  await expectNoBarriers();

  await tab.visit('/trace?table=shop_*.customers&key=id=7');
  await shows(page.getByRole('table').first(), 'tier');
});

it('the form previews a subscription, and gives YAML that the command line accepts', async () => {
  await link('New subscription').click();
  await page.getByRole('textbox', { name: 'Name', exact: true }).fill('loyalty');
  await page.getByRole('combobox', { name: 'Tables' }).fill('shop_*.customers');
  await page.keyboard.press('Enter');
  await page.getByLabel('Where').fill("tier = 'basic' AND");
  await shows(region('YAML').getByRole('status'), 'Not ready: 1 problem.');
  await page.getByLabel('Where').fill("tier = 'basic'");
  await shows(region('YAML').getByRole('status'), 'It passes');
  await shows(region('Preview'), /It would get [1-9]/);
  await shows(region('Preview'), /"tier":\s*"basic"/);
  await expectNoBarriers();

  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button('Copy the YAML').click();
  await button('Copied').waitFor();
  const yaml = await page.evaluate<string>('navigator.clipboard.readText()');
  expect(parse(yaml).subscriptions.loyalty).toMatchObject({ tables: ['shop_*.customers'], where: "tier = 'basic'" });
  const team = workspace(readFileSync(`${demo.folder}/rowfan.yaml`, 'utf8'));
  team.write('subscriptions/loyalty.yaml', yaml);
  await team.ok('check', '--offline');
});

it('read-only, it shows all and offers no action; disconnected, it says so', async () => {
  const readOnly = await demo.openConsole({ readOnly: true });
  const other = await openTab(browser, readOnly.url);
  onTestFinished(() => other.page.close());
  await link('analytics', other.page).first().click();
  await shows(other.page, 'started with --read-only');
  await button(/^Show events of/, other.page)
    .first()
    .click();
  await shows(other.page, '"total": "0.00"');
  const actions = await button(/^(Pause|Backfill|Redrive|Discard)/, other.page).all();
  expect(await Promise.all(actions.map((action) => action.isDisabled()))).toEqual(Array(10).fill(true));

  await readOnly.stop();
  await shows(other.page.getByRole('alert'), 'Disconnected.');
  expect(await title('analytics', other.page).isVisible()).toBe(true);
  expect(other.offences).toEqual([]);
});

it('skip shows the event first, and does nothing until it is confirmed', async () => {
  await tab.visit('/subscriptions/shipping');
  const skip = button(/^Skip the event that blocks/);
  await skip.click();
  await shows(dialog(), 'It becomes a dead letter.');
  await shows(dialog(), 'McMurdo Station');
  await expectNoBarriers();
  await button('Go back', dialog()).click();
  expect(await statusOf('shipping')).toMatchObject({ deadLetters: 0 });

  await skip.click();
  await button('Skip', dialog()).click();
  await shows(page.getByRole('status'), 'The event is now the dead letter');
  await shows(region('Dead letters'), '1 dead letter');
});

it('discard says what is lost first, and does nothing until it is confirmed', async () => {
  await tab.visit('/subscriptions/analytics');
  await button(/^Show events of/)
    .first()
    .click();
  await shows(region('Dead letters'), '"total": "0.00"');
  await expectNoBarriers();
  await button('Discard all').click();
  await shows(dialog(), 'This deletes 3 dead letters of analytics, and 3 events will be lost.');
  // The focus starts on the harmless answer.
  await until('the focus', () => isFocused(button('Go back', dialog())));
  await page.keyboard.press('Enter');
  await dialog().waitFor({ state: 'detached' });
  expect(await statusOf('analytics')).toMatchObject({ deadLetters: 3 });

  await button(/^Discard/, region('Dead letters').getByRole('listitem').first()).click();
  await shows(dialog(), '1 event will be lost');
  await button('Discard', dialog()).click();
  await shows(region('Dead letters'), '2 dead letters');
});

it('redrive delivers the letters to a mended webhook', async () => {
  demo.mend('analytics');
  await tab.visit('/subscriptions/analytics');
  await button('Redrive all').click();
  await shows(page.getByRole('status'), 'Queued 2 dead letters');
  await shows(region('Dead letters'), 'There are no dead letters.');
});

it('among 200 subscriptions, each can be found', async () => {
  demo.setPartners(194);
  await tab.visit('/');
  await shows(page, '1–8 of 200');
  expect(await subscriptions().count()).toBe(8);
  await button('Next subscriptions').click();
  await shows(page, '9–16 of 200');
  await page.getByRole('searchbox', { name: 'Find a subscription' }).fill('partner-187@');
  await link('partner-187', subscriptions()).click();
  await shows(page, 'The orders of reseller 187');
});
