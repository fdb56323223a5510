import { type CSSVariablesResolver, createTheme } from '@mantine/core';

export const theme = createTheme({
  primaryColor: 'indigo',
  primaryShade: 7,
  defaultRadius: 'md',
  respectReducedMotion: true,
  fontFamily: 'Inter, system-ui, -apple-system, "Segoe UI", sans-serif',
  headings: {
    fontWeight: '600',
    sizes: { h1: { fontSize: '1.5rem' }, h2: { fontSize: '1.05rem' }, h3: { fontSize: '0.95rem' } },
  },
  // Locking the scroll writes a style element that has no nonce.
  components: {
    Modal: { defaultProps: { lockScroll: false, centered: true, closeButtonProps: { 'aria-label': 'Close' } } },
    // It is a header element, which would count as a second banner.
    ModalHeader: { defaultProps: { role: 'none' } },
  },
});

/** Mantine's own greys and links lack contrast. */
export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    '--mantine-color-dimmed': '#5a626c',
    '--mantine-color-placeholder': '#6b737c',
    '--mantine-color-anchor': '#364fc7',
    '--mantine-color-error': '#b42318',
  },
  dark: {
    '--mantine-color-dimmed': '#a9aeb5',
    '--mantine-color-placeholder': '#a0a5ac',
    '--mantine-color-anchor': '#a5b4fc',
    '--mantine-color-error': '#fda29b',
  },
});
