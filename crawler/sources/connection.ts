import { stringToBase64 } from "uint8array-extras";
import type { Forge } from "./forges.ts";
import { Quota, type QuotaTerms } from "./quota.ts";
import type { Connection } from "./transport.ts";

export function basicAuthorization(userAndPassword: string): string {
  return `Basic ${stringToBase64(userAndPassword)}`;
}

export interface ForgeTerms extends Pick<Connection, "signInPath">, QuotaTerms {
  /** The variable that holds the token, for messages. */
  variable: string;
  /** The Authorization header for git, if there is a token. */
  gitAuthorization: string | undefined;
}

/** For a host with one fixed token, which goes to the origin of its URL and nowhere else. */
export function connectionTo({ url, token, timeout, log }: Forge, terms: ForgeTerms): Connection {
  const { label, variable, signInPath } = terms;
  const { host } = new URL(url);
  const headers = { bearer: token && `Bearer ${token}`, basic: terms.gitAuthorization };
  return {
    label,
    timeout,
    quota: new Quota(terms, log),
    authorization: (auth) => (headers[auth] ? { header: headers[auth], urls: [url] } : undefined),
    badCredentials: token
      ? `${host} refuses the token (401). Renew it, in ${variable} or TOFU_REGISTRY_FORGE_TOKENS.`
      : `${host} answers nothing without a token (401). Set ${variable}.`,
    signInPath,
    signInAdvice: `, so clients cannot download it. Set ${variable} and run \`private add NAMESPACE --move\`: private packages are fetched with the token, and served from here.`,
  };
}
