// The command line's account of what would be lost, and the question whether to go ahead.
import { Button, Group, Modal, Stack, Text } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useEffect } from 'react';
import { Empty, Failure, Loading, Message } from '../parts.tsx';
import { isPayload, Payload } from '../payload.tsx';
import type { DialogProps, Risk } from './acts.ts';

export function Confirm({ title, verb, plan, run, isRunning, error, clearError, close }: Risk & DialogProps) {
  // Not a query, which would be fetched again, and so change under the eyes of whoever agrees to it.
  const { mutate: look, data, error: refusal } = useMutation({ mutationFn: plan });
  useEffect(() => look(), [look]);
  const failure = error ?? refusal;
  const consequences = failure ? undefined : data?.consequences;
  function lookAgain() {
    clearError();
    look();
  }
  return (
    <Modal opened onClose={close} title={<strong>{title}</strong>} size="lg">
      <Stack gap="sm">
        <Failure error={failure} />
        {!failure && !data && <Loading>Finding out what this would do…</Loading>}
        {consequences?.length === 0 && <Empty>There is nothing left to do this to.</Empty>}
        {consequences?.map((text, at) =>
          isPayload(text) ? (
            <Payload key={at} text={text} />
          ) : (
            <Text key={at} size="sm">
              <Message text={text} />
            </Text>
          ),
        )}
        <Group justify="flex-end" gap="xs" mt="xs">
          {/* Not in the place of the last button, where a double click would agree to a plan unseen. */}
          {failure && (
            <Button mr="auto" onClick={lookAgain}>
              Look again
            </Button>
          )}
          <Button variant="default" onClick={close} data-autofocus>
            Go back
          </Button>
          <Button color="red.9" disabled={!consequences?.length} loading={isRunning} onClick={() => run(data!.apply)}>
            {verb}
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
