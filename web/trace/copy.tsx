import { Button } from '@mantine/core';
import { useClipboard } from '@mantine/hooks';
import { Check, Copy as CopyIcon } from 'lucide-react';

export function Copy({ text, children }: { text: string; children: string }) {
  const { copy, copied, error } = useClipboard();
  return (
    <Button
      variant="default"
      size="xs"
      leftSection={copied ? <Check size={14} /> : <CopyIcon size={14} />}
      onClick={() => copy(text)}
    >
      <span aria-live="polite">{copied ? 'Copied' : error ? 'Not copied: select the text' : children}</span>
    </Button>
  );
}
