import { RegistryError } from "../../../registry/domain/errors.ts";
import { requireToken } from "../../../registry/domain/host.ts";
import { PUBLIC_GITHUB } from "../../../registry/domain/repository.ts";
import type { SettingsOf, SettingsTable } from "../../../registry/domain/settings.ts";
import { SECOND } from "../../../registry/domain/time.ts";
import { BASE_URL, DURATION, text } from "../../../registry/domain/value-types.ts";
import { basicAuthorization } from "../connection.ts";

export interface AppCredentials {
  id: string;
  privateKey: string;
  installationId?: string;
}

export interface GitHubSettings {
  serverUrl: string;
  apiUrl: string;
  graphqlUrl: string;
  token?: string;
  app?: AppCredentials;
  /** How long a request may stay silent. */
  timeout: number;
}

const DEFAULT_TIMEOUT = 20 * SECOND;

/** The URLs have the variables of GitHub Actions. */
export const GITHUB_SETTINGS = {
  githubServerUrl: {
    type: BASE_URL,
    help: "the URL of GitHub, or of a GitHub Enterprise Server",
    default: PUBLIC_GITHUB,
    hasFlag: false,
    variables: ["GITHUB_SERVER_URL"],
  },
  githubApiUrl: {
    type: BASE_URL,
    help: "the URL of GitHub's REST API, if not the server's usual one",
    hasFlag: false,
    variables: ["GITHUB_API_URL"],
  },
  githubGraphqlUrl: {
    type: BASE_URL,
    help: "the URL of GitHub's GraphQL API, if not the server's usual one",
    hasFlag: false,
    variables: ["GITHUB_GRAPHQL_URL"],
  },
  githubToken: { type: text("token"), help: "a GitHub token", hasFlag: false, variables: ["GH_TOKEN", "GITHUB_TOKEN"] },
  githubAppId: { type: text("id"), help: "a GitHub App, in place of a token", hasFlag: false },
  githubAppPrivateKey: { type: text("pem"), help: "the GitHub App's private key", hasFlag: false },
  githubAppInstallationId: {
    type: text("id"),
    help: "the GitHub App's installation (default: the first)",
    hasFlag: false,
  },
  githubTimeout: { type: DURATION, help: "how long a request to GitHub may stay silent (default: 20s)" },
  webhookSecret: {
    type: text("secret"),
    help: "turns on the code hosts' webhooks, which must have this secret",
    hasFlag: false,
  },
} as const satisfies SettingsTable;

/** Git takes a token as the password of Basic authentication. */
export function gitAuthorization(token: string): string {
  return basicAuthorization(`x-access-token:${token}`);
}

/** With only the server's URL given, the others are Enterprise Server's. */
export function gitHubSettingsOf(values: SettingsOf<typeof GITHUB_SETTINGS>): GitHubSettings {
  const { githubServerUrl: serverUrl, githubToken: token, githubAppId: id, githubAppPrivateKey: privateKey } = values;
  if (token) requireToken(token, "The GitHub token");
  if (!id !== !privateKey) {
    throw new RegistryError(
      "invalid-input",
      "Set both TOFU_REGISTRY_GITHUB_APP_ID and TOFU_REGISTRY_GITHUB_APP_PRIVATE_KEY, or neither.",
    );
  }
  const apiUrl =
    values.githubApiUrl ?? (serverUrl === PUBLIC_GITHUB ? "https://api.github.com" : `${serverUrl}/api/v3`);
  return {
    serverUrl,
    apiUrl,
    graphqlUrl: values.githubGraphqlUrl ?? `${apiUrl.replace(/\/v3$/, "")}/graphql`,
    token,
    app: id && privateKey ? { id, privateKey, installationId: values.githubAppInstallationId } : undefined,
    timeout: values.githubTimeout || DEFAULT_TIMEOUT,
  };
}

/** Who signs the OIDC tokens of GitHub Actions. */
export function actionsIssuerOf({ serverUrl }: GitHubSettings): string {
  if (serverUrl === PUBLIC_GITHUB) return "https://token.actions.githubusercontent.com";
  const { hostname } = new URL(serverUrl);
  return hostname.endsWith(".ghe.com") ? `https://token.actions.${hostname}` : `${serverUrl}/_services/token`;
}
