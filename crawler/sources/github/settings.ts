import { RegistryError } from "../../../registry/domain/errors.ts";
import { PUBLIC_GITHUB } from "../../../registry/domain/repository.ts";
import { SECOND } from "../../../registry/domain/time.ts";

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

export const DEFAULT_TIMEOUT = 20 * SECOND;

/** As multiples of the timeout, so that one setting makes room for a slow network. A visit may wait out a quota. */
const DEADLINES = { visit: 360, docs: 30 };

export function deadlineOf({ timeout }: GitHubSettings, work: keyof typeof DEADLINES): number {
  return DEADLINES[work] * timeout;
}

/** Git takes a token as the password of Basic authentication. */
export function gitAuthorization(token: string): string {
  return `Basic ${btoa(`x-access-token:${token}`)}`;
}

type Environment = Record<string, string | undefined>;

function urlFrom(environment: Environment, variable: string, fallback: string): string {
  const text = environment[variable]?.trim() || fallback;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url.href.replace(/\/+$/, "");
  throw new RegistryError("invalid-input", `${variable} must be an http or https URL without credentials.`);
}

function appFrom(environment: Environment): AppCredentials | undefined {
  const id = environment.TOFU_REGISTRY_GITHUB_APP_ID?.trim();
  const privateKey = environment.TOFU_REGISTRY_GITHUB_APP_PRIVATE_KEY?.trim();
  if (!id && !privateKey) return undefined;
  if (id && privateKey)
    return { id, privateKey, installationId: environment.TOFU_REGISTRY_GITHUB_APP_INSTALLATION_ID?.trim() };
  throw new RegistryError(
    "invalid-input",
    "Set both TOFU_REGISTRY_GITHUB_APP_ID and TOFU_REGISTRY_GITHUB_APP_PRIVATE_KEY, or neither.",
  );
}

/** The variables of GitHub Actions. With only the server's URL given, the others are Enterprise Server's. */
export function gitHubSettingsFrom(environment: Environment, timeout = DEFAULT_TIMEOUT): GitHubSettings {
  const serverUrl = urlFrom(environment, "GITHUB_SERVER_URL", PUBLIC_GITHUB);
  const usualApiUrl = serverUrl === PUBLIC_GITHUB ? "https://api.github.com" : `${serverUrl}/api/v3`;
  const apiUrl = urlFrom(environment, "GITHUB_API_URL", usualApiUrl);
  const token = environment.GH_TOKEN?.trim() || environment.GITHUB_TOKEN?.trim() || undefined;
  // An invalid header value would be repeated in fetch's error, and so reach the log.
  if (token && !/^[\x21-\x7e]+$/.test(token)) {
    throw new RegistryError("invalid-input", "The GitHub token holds spaces or other stray characters. Copy it again.");
  }
  return {
    serverUrl,
    apiUrl,
    graphqlUrl: urlFrom(environment, "GITHUB_GRAPHQL_URL", `${apiUrl.replace(/\/v3$/, "")}/graphql`),
    token,
    app: appFrom(environment),
    timeout,
  };
}
