import { Page } from '../parts.tsx';

export const TracePage = () => <Page title="trace" />;
