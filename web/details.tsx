// The parts that the pages of a subscription and of a source share.
import './details.css';
import { plural } from '../lib/base/text.ts';
import type { Backlog } from '../lib/monitor/reports.ts';
import type { Setting } from '../lib/operate/settings.ts';
import { useOverview } from './api.ts';
import { ago } from './format.ts';
import { Facts, Message, Notice, Page, To } from './parts.tsx';

export const backlogText = ({ messages, oldestSentAt }: Backlog, now: number): string =>
  `${plural(messages, 'message')}${messages > 0 && oldestSentAt ? `, the oldest sent ${ago(oldestSentAt, now)}` : ''}`;

/** Each message ends with its remedy. */
export const Problems = ({ subject, lead }: { subject: string; lead?: string }) =>
  useOverview()
    .problems.filter((problem) => problem.subject === subject)
    .map(({ message }, at) => (
      <Notice key={at} tone="bad">
        {lead && <strong>{lead}: </strong>}
        <Message text={message} />
      </Notice>
    ));

export const Settings = ({ settings }: { settings: Setting[] }) => (
  <Facts
    facts={settings.map(([key, values]) => [
      key,
      <ul key={key} className="values">
        {values.map((value, at) => (
          <li key={at} className="mono words">
            {value}
          </li>
        ))}
      </ul>,
    ])}
  />
);

export const Unknown = ({ kind, name }: { kind: string; name: string }) => (
  <Page
    title={`No such ${kind}`}
    about={
      <>
        There is no {kind} named {name}. The <To href="/">overview</To> lists those that there are.
      </>
    }
  />
);
