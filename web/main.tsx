import '@mantine/core/styles.css';
import './console.css';
import { MantineProvider } from '@mantine/core';
import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { takeToken } from './api.ts';
import { Shell } from './shell.tsx';
import { theme, variables } from './theme.ts';

const nonce = document.querySelector<HTMLMetaElement>('meta[name=style-nonce]')!.content;
// Loopback is there even when the browser is offline.
const always = { retry: false, networkMode: 'always' } as const;
const client = new QueryClient({ defaultOptions: { queries: always, mutations: always } });

takeToken();
createRoot(document.getElementById('root')!).render(
  <MantineProvider theme={theme} cssVariablesResolver={variables} defaultColorScheme="auto" getStyleNonce={() => nonce}>
    <QueryClientProvider client={client}>
      <Shell />
    </QueryClientProvider>
  </MantineProvider>,
);
