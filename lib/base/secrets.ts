import { UsageError } from './errors.ts';

/** Where a secret is kept: an environment variable locally, Secrets Manager (a name or an ARN) on AWS. */
export interface SecretRef {
  env?: string;
  secretsManager?: string;
}

export interface Secrets {
  /** `fresh` bypasses any cache, as after a failed login. Of RDS's JSON it gives the password. */
  read(secret: SecretRef, fresh?: boolean): Promise<string>;
  /** A token for IAM database authentication. */
  databaseToken(account: { host: string; port: number; user: string }): Promise<string>;
}

/** For trying a config where its secrets are not at hand. */
export const withStandIns = (secrets: Secrets, onMissing?: (error: unknown) => void): Secrets => ({
  ...secrets,
  read: (secret) => secrets.read(secret).catch((error: unknown) => (onMissing?.(error), 'stand-in')),
});

export function environmentSecrets(environment: NodeJS.ProcessEnv): Secrets {
  return {
    async read({ env, secretsManager }) {
      if (env === undefined) {
        throw new UsageError(
          `The secret ${secretsManager} is only in Secrets Manager, and a local run reads the environment. Add "env: NAME" beside it.`,
        );
      }
      const value = environment[env];
      if (value === undefined)
        throw new UsageError(`The environment variable ${env} is not set. Set it to the secret.`);
      return value;
    },
    async databaseToken({ host, port, user }) {
      const { Signer } = await import('@aws-sdk/rds-signer');
      return new Signer({ hostname: host, port, username: user }).getAuthToken();
    },
  };
}
