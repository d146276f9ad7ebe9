import type { User } from "../auth/caller.ts";
import type { OrganisationRole, RepositoryRole } from "../auth/permissions.ts";
import type { CodeHost } from "./code-host.ts";

/** OAuth's authorization code flow, with PKCE. */
export interface SignInProvider {
  authorizationUrl(request: { redirectUri: string; state: string; codeChallenge: string }): string;
  redeem(request: { redirectUri: string; code: string; codeVerifier: string }): Promise<{ user: User; token: string }>;
}

/** What a user may do on the code host, asked with their own token at the moment that it matters. */
export interface Roles {
  inOrganisation(token: string, organisation: { login: string; id: number }): Promise<OrganisationRole>;
  inRepository(token: string, repositoryId: number): Promise<RepositoryRole>;
}

export interface OAuthClient {
  id: string;
  secret: string;
}

/** Everything that self-service needs from GitHub. */
export interface GitHubAccess {
  host: CodeHost;
  signIn: SignInProvider;
  roles: Roles;
  actionsIssuer: string;
}
