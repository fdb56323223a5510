import { Page } from '../parts.tsx';

export const LivePage = () => <Page title="live" />;
