import { Page } from '../parts.tsx';

export const SubscriptionPage = (_: { name: string }) => <Page title="subscription" />;
