import { Page } from '../parts.tsx';

export const OverviewPage = () => <Page title="overview" />;
