// Carries out the page's acts, and says what came of the latest. It outlives the row that an act removes.
import { Button, type ButtonProps, CloseButton, Group } from '@mantine/core';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { createContext, type ReactNode, use, useRef, useState } from 'react';
import { useReadOnly } from '../api.ts';
import { Message, Notice } from '../parts.tsx';
import type { Act, Risk } from './acts.ts';
import { Confirm } from './confirm.tsx';
import { JobForm, type JobFormProps } from './job-form.tsx';

/** What a button leads to: an act at once, a question first, or a form first. */
type Step = { act: Act } | { risk: Risk } | { form: JobFormProps };

export const READ_ONLY = 'This console was started with --read-only, so its actions are disabled.';

const REDRAWN_MS = 100;
const Begin = createContext<(step: Step) => void>(() => {});

export function Acting({ children }: { children: ReactNode }) {
  const client = useQueryClient();
  const [asked, setAsked] = useState<Exclude<Step, { act: Act }>>();
  const said = useRef<HTMLDivElement>(null);
  /** The button that began the act may have gone with its row. */
  const keepFocus = () =>
    setTimeout(() => document.activeElement === document.body && said.current?.focus(), REDRAWN_MS);
  const doing = useMutation({
    mutationFn: (act: Act) => act(),
    onSettled: () => void client.invalidateQueries().then(keepFocus),
  });
  const [opener, setOpener] = useState<Element | null>(null);

  function begin(step: Step) {
    if (doing.isPending) return;
    doing.reset();
    setOpener(document.activeElement);
    if ('act' in step) doing.mutate(step.act);
    else setAsked(step);
  }
  function leave() {
    setAsked(undefined);
    // Mantine gives the focus back only from a dialog that stays mounted.
    setTimeout(() => opener instanceof HTMLElement && opener.focus());
  }
  function close() {
    if (doing.isPending) return;
    doing.reset();
    leave();
  }
  const dialog = {
    run: (act: Act) => !doing.isPending && doing.mutate(act, { onSuccess: leave }),
    isRunning: doing.isPending,
    error: doing.error,
    clearError: doing.reset,
    close,
  };
  const notice = (tone: 'good' | 'bad', text: string) => (
    <Notice tone={tone}>
      <Group justify="space-between" wrap="nowrap">
        <Message text={text} />
        <CloseButton size="sm" aria-label="Dismiss" onClick={doing.reset} />
      </Group>
    </Notice>
  );

  return (
    <Begin value={begin}>
      {children}
      <div className="said" ref={said} tabIndex={-1}>
        <div role="status">{doing.data && notice('good', doing.data)}</div>
        {!asked && doing.error && <div role="alert">{notice('bad', doing.error.message)}</div>}
      </div>
      {asked && ('risk' in asked ? <Confirm {...asked.risk} {...dialog} /> : <JobForm {...asked.form} {...dialog} />)}
    </Begin>
  );
}

export function ActButton({ step, ...props }: { step: Step; 'aria-label'?: string } & ButtonProps) {
  const begin = use(Begin);
  const readOnly = useReadOnly();
  return (
    <Button
      variant="default"
      size="xs"
      disabled={readOnly}
      title={readOnly ? READ_ONLY : undefined}
      onClick={() => begin(step)}
      {...props}
    />
  );
}
