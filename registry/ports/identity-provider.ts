import type { Identity, PersonSource } from "../domain/access/trust-rules.ts";
export interface OAuthClient {
  id: string;
  secret: string;
}

/** Says who a person is and what they belong to, by OAuth's authorization code flow with PKCE. */
export interface IdentityProvider {
  source: PersonSource;
  /** For the button that starts it. */
  label: string;
  authorizationUrl(request: { redirectUri: string; state: string; codeChallenge: string }): Promise<string>;
  /** `hostToken` is the person's token at a code host, with which their roles there can be asked for. */
  redeem(request: {
    redirectUri: string;
    state: string;
    code: string;
    codeVerifier: string;
  }): Promise<{ identity: Identity; hostToken?: string }>;
}
