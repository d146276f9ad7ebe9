import { textIn } from "../../../registry/domain/bytes.ts";
import { GatewayTimeout } from "../errors.ts";
import { bodyOf, exchange } from "../exchange.ts";
import type { Quota } from "../quota.ts";
import { type Connection, type Consume, type HostRequest, RateLimited, Transport } from "../transport.ts";
import { type Credentials, credentialsOf } from "./credentials.ts";
import { Forbidden, isBlocked, isLimit } from "./forbidden.ts";
import { type GitHubSettings, gitAuthorization } from "./settings.ts";

export interface GitHubConnection extends Connection {
  settings: GitHubSettings;
  credentials: Credentials;
}

export function gitHubConnection(settings: GitHubSettings, quota: Quota): GitHubConnection {
  const credentials = credentialsOf(settings);
  return {
    label: "GitHub",
    timeout: settings.timeout,
    settings,
    quota,
    credentials,
    async authorization(auth, transport) {
      const token = await credentials.token(transport);
      if (!token) return undefined;
      return auth === "basic"
        ? { header: gitAuthorization(token), urls: [settings.serverUrl] }
        : { header: `Bearer ${token}`, urls: [settings.apiUrl, settings.graphqlUrl] };
    },
    renew: credentials.renew,
    badCredentials: credentials.present
      ? "GitHub refuses the credentials (401). Renew GH_TOKEN or the App's key."
      : "GitHub answers nothing without credentials (401). Set GH_TOKEN.",
    signInPath: /^\/login\/?$/,
    signInAdvice:
      ", as on an Enterprise Server in private mode, so clients cannot download it. Set GH_TOKEN and run `private add NAMESPACE --move`: private packages are fetched with the token, and served from here.",
  };
}

/** Consumers never see a 403 from it, and see a blocked repository always as 451. */
export class GitHubTransport extends Transport<GitHubConnection> {
  override async send<T>(request: HostRequest, consume: Consume<T>): Promise<T> {
    try {
      return await super.send(request, consume);
    } catch (error) {
      const hadToken = request.auth && this.connection.credentials.present;
      if (!(error instanceof Forbidden) || !hadToken || request.resource === "graphql") throw error;
      return this.#withoutToken(request, consume, error);
    }
  }

  /** A query that has timed out would do so again, and each time costs extra points. */
  protected override isTransient(request: HostRequest, error: unknown): boolean {
    return super.isTransient(request, error) && !(request.resource === "graphql" && error instanceof GatewayTimeout);
  }

  protected override async checkStatus<T>(request: HostRequest, response: Response, consume: Consume<T>): Promise<T> {
    const isFree = response.status === 304 && this.connection.credentials.present;
    if (request.resource === "core" && !isFree) this.session.spent.restRequests++;
    if (response.status !== 403) return super.checkStatus(request, response, consume);
    const text = textIn(await bodyOf(response)) ?? "";
    if (isBlocked(text)) return consume(new Response(null, { status: 451 }));
    throw isLimit(response, text) ? new RateLimited() : new Forbidden(request.url, text);
  }

  /**
   * An organisation that turns the token away still shows its public repositories to anyone. The quota of that is
   * not the token's, and is not waited for.
   */
  #withoutToken<T>(request: HostRequest, consume: Consume<T>, error: Forbidden): Promise<T> {
    // A private repository is a 404 here, so that counts only for something inside one.
    const mayBeAbsent = /\/repos\/[^/]+\/[^/]+\/./.test(request.url);
    return exchange(this.exchangeOf(request), async (response) => {
      if (response.ok || response.status === 304 || (response.status === 404 && mayBeAbsent)) return consume(response);
      throw error;
    });
  }
}
