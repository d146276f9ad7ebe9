import { textIn } from "../../../registry/domain/bytes.ts";
import { sleep } from "../../../registry/domain/time.ts";
import { describeUrl, GatewayTimeout, isFailure, SourceError } from "../errors.ts";
import { bodyOf, type Exchange, exchange } from "../exchange.ts";
import type { SourceSession } from "../session.ts";
import type { Credentials } from "./credentials.ts";
import { Forbidden, isBlocked, isLimit, signInRequired } from "./forbidden.ts";
import type { Quota, Resource } from "./quota.ts";
import { type GitHubSettings, gitAuthorization } from "./settings.ts";

const ATTEMPTS = 4;
const FIRST_RETRY_MILLISECONDS = 200;
const LIMITED_ATTEMPTS = 8;
const ABSENT = [404, 409, 410, 422, 451];
const SIGN_IN_PATH = /^\/login\/?$/;

export interface Connection {
  settings: GitHubSettings;
  quota: Quota;
  credentials: Credentials;
}

export interface GitHubRequest extends Pick<Exchange, "url" | "method" | "headers" | "body"> {
  resource: Resource;
  /** How the token is sent. Without this the request is anonymous, as a client's is. */
  auth?: "bearer" | "basic";
  attempts?: number;
}

/** Thrown by a consumer that finds a rate limit in the body of a 200. */
export class RateLimited extends Error {}

/** Sends requests with retries, within GitHub's limits, and counts what they cost. */
export class Transport {
  constructor(
    readonly connection: Connection,
    readonly session: SourceSession,
    readonly signal: AbortSignal,
  ) {}

  /**
   * `consume` sees every answer but a 5xx, a 403 and a limit, and a blocked repository always as 451. It runs again
   * if the body is cut short.
   */
  async send<T>(request: GitHubRequest, consume: (response: Response) => Promise<T>): Promise<T> {
    const { url, resource, auth } = request;
    const { quota, credentials } = this.connection;
    const { session, signal } = this;
    const onLimit = (reason: string): Promise<void> => session.noteLimit(resource, reason);
    let [failures, limits, renewed] = [0, 0, false];
    for (;;) {
      const endTurn = await quota.waitForTurn(resource, { signal, share: session.options.quotaShare, onLimit });
      try {
        const result = await this.#attempt(request, consume).finally(endTurn);
        session.failuresInARow = 0;
        return result;
      } catch (error) {
        if (error instanceof RateLimited) {
          if (++limits < LIMITED_ATTEMPTS) continue;
          // One download that is always turned away must not end a sweep.
          if (resource === "web")
            throw new SourceError("refused", `${describeUrl(url)} stays over GitHub's rate limit.`);
          throw new SourceError(
            "rate-limited",
            "Requests stay over GitHub's rate limit. See what else uses the token.",
          );
        }
        if (error instanceof Forbidden && auth && resource !== "graphql" && credentials.present) {
          return this.#withoutToken(request, consume, error);
        }
        // A query that has timed out would do so again, and each time costs extra points.
        const isTooHeavy = resource === "graphql" && error instanceof GatewayTimeout;
        const isTransient = isFailure(error, "flaky", "unreachable") && !isTooHeavy;
        if (isFailure(error, "bad-credentials") && !renewed && credentials.renew()) renewed = true;
        else if (isTransient && ++failures < (request.attempts ?? ATTEMPTS)) {
          await sleep(FIRST_RETRY_MILLISECONDS * 2 ** (failures - 1), signal);
        } else {
          if (isFailure(error, "flaky", "unreachable", "timeout")) session.failuresInARow++;
          throw error;
        }
      }
    }
  }

  /**
   * An organisation that turns the token away still shows its public repositories to anyone. The quota of that is
   * not the token's, and is not waited for.
   */
  #withoutToken<T>(request: GitHubRequest, consume: (response: Response) => Promise<T>, error: Forbidden): Promise<T> {
    // A private repository is a 404 here, so that counts only for something inside one.
    const mayBeAbsent = /\/repos\/[^/]+\/[^/]+\/./.test(request.url);
    return exchange(this.#exchangeOf(request), async (response) => {
      if (response.ok || response.status === 304 || (response.status === 404 && mayBeAbsent)) return consume(response);
      throw error;
    });
  }

  #exchangeOf(request: GitHubRequest): Exchange {
    const checkRedirect = ({ pathname }: URL): void => {
      if (SIGN_IN_PATH.test(pathname)) throw signInRequired(request.url);
    };
    const { timeout } = this.connection.settings;
    return { ...request, checkRedirect, timeout, signal: this.signal, spent: this.session.spent };
  }

  async #attempt<T>(request: GitHubRequest, consume: (response: Response) => Promise<T>): Promise<T> {
    const { settings, quota, credentials } = this.connection;
    const { resource, auth } = request;
    const { answered, spent } = this.session;
    answered[resource] ??= false;
    const token = auth && (await credentials.token(this));
    const origins = (auth === "basic" ? [settings.serverUrl] : [settings.apiUrl, settings.graphqlUrl]).map(
      (url) => new URL(url).origin,
    );
    const authorization = token && (auth === "basic" ? gitAuthorization(token) : `Bearer ${token}`);
    const authorize = (hop: URL): string | undefined => (origins.includes(hop.origin) ? authorization : undefined);
    return exchange({ ...this.#exchangeOf(request), authorize }, async (response) => {
      const { status, headers } = response;
      quota.observe(resource, headers);
      answered[resource] ||= status < 400 || ABSENT.includes(status);
      if (resource === "core" && !(status === 304 && token)) spent.restRequests++;
      try {
        const result = await this.#checkStatus(request, response, consume);
        quota.passed(resource);
        await this.session.noteLimit(resource, undefined);
        return result;
      } catch (error) {
        if (error instanceof RateLimited) quota.limited(resource, headers);
        else await this.session.noteLimit(resource, undefined);
        throw error;
      }
    });
  }

  async #checkStatus<T>(
    { url, auth }: GitHubRequest,
    response: Response,
    consume: (response: Response) => Promise<T>,
  ): Promise<T> {
    const { status } = response;
    if (status >= 500) {
      const Failure = status === 502 || status === 504 ? GatewayTimeout : SourceError;
      throw new Failure("flaky", `${describeUrl(url)} answered ${status}.`);
    }
    if (status === 401 && auth === "bearer") {
      throw new SourceError(
        "bad-credentials",
        this.connection.credentials.present
          ? "GitHub refuses the credentials (401). Renew GH_TOKEN or the App's key."
          : "GitHub answers nothing without credentials (401). Set GH_TOKEN.",
      );
    }
    if (status !== 403 && status !== 429) return consume(response);
    const text = (status === 403 && textIn(await bodyOf(response))) || "";
    if (isBlocked(text)) return consume(new Response(null, { status: 451 }));
    throw isLimit(response, text) ? new RateLimited() : new Forbidden(url, text);
  }
}
