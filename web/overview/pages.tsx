import { ActionIcon, Group, Text } from '@mantine/core';
import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useState } from 'react';

/** Shows `size` of the items at a time. There is no `pager` while they all fit. */
export function usePages<Item>(items: Item[], size: number, what: string) {
  const [asked, setPage] = useState(0);
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = Math.min(asked, last);
  const shown = items.slice(page * size, (page + 1) * size);
  const pager = last > 0 && (
    <Group gap={6} wrap="nowrap">
      <Text size="xs" c="dimmed">
        {page * size + 1}–{page * size + shown.length} of {items.length}
      </Text>
      <ActionIcon
        variant="default"
        aria-label={`Previous ${what}`}
        disabled={page === 0}
        onClick={() => setPage(page - 1)}
      >
        <ChevronLeft size={16} />
      </ActionIcon>
      <ActionIcon
        variant="default"
        aria-label={`Next ${what}`}
        disabled={page === last}
        onClick={() => setPage(page + 1)}
      >
        <ChevronRight size={16} />
      </ActionIcon>
    </Group>
  );
  return { shown, pager };
}
