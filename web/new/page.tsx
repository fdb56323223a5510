import { Page } from '../parts.tsx';

export const NewPage = () => <Page title="new" />;
