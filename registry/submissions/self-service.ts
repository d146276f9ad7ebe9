import { OidcVerifier } from "../auth/oidc.ts";
import type { AuthorStores } from "../ports/author-stores.ts";
import type { Ports } from "../ports/ports.ts";
import type { PrivateSide } from "../ports/private-side.ts";
import type { GitHubAccess, SignInProvider } from "../ports/sign-in.ts";
import type { AuthorPorts } from "./author-ports.ts";
import type { SubmissionSettings } from "./settings.ts";

/** Everything that sign-in, the authors' API and their pages work with. */
export interface SelfService extends AuthorPorts {
  publicUrl: string;
  signIn: SignInProvider;
  jobs: OidcVerifier;
}

export const HOW_TO_TURN_ON =
  "The operator turns them on by registering a GitHub OAuth app, and setting TOFU_REGISTRY_GITHUB_CLIENT_ID, TOFU_REGISTRY_GITHUB_CLIENT_SECRET and TOFU_REGISTRY_PUBLIC_URL.";

/** Asks nobody anything, so it is cheap to call. Keep the result: it remembers the keys of the jobs' issuer. */
export function createSelfService(
  ports: Ports & AuthorStores,
  { host, roles, signIn, actionsIssuer }: GitHubAccess,
  { policy, publicUrl, ...settings }: SubmissionSettings,
  privateSide: PrivateSide,
): SelfService {
  const jobs = new OidcVerifier(settings.actionsIssuer ?? actionsIssuer, publicUrl, ports.clock);
  return { ...ports, host, privateSide, roles, signIn, jobs, policy, publicUrl };
}
