import { Page } from '../parts.tsx';

export const SourcePage = (_: { stream: string; name: string }) => <Page title="source" />;
