import { sleep } from "../../registry/domain/time.ts";
import { describeUrl, GatewayTimeout, isFailure, SourceError } from "./errors.ts";
import { type Exchange, exchange } from "./exchange.ts";
import type { Quota, Resource } from "./quota.ts";
import type { SourceSession } from "./session.ts";

const ATTEMPTS = 4;
const FIRST_RETRY_MILLISECONDS = 200;
const LIMITED_ATTEMPTS = 8;
const ABSENT = [404, 409, 410, 422, 451];

/** APIs take a token as a bearer, and git as the password of Basic authentication. */
export type Auth = "bearer" | "basic";

export interface HostRequest extends Pick<Exchange, "url" | "method" | "headers" | "body" | "mode" | "onRedirect"> {
  resource: Resource;
  /** How the token is sent. Without this the request is anonymous, as a client's is. */
  auth?: Auth;
  attempts?: number;
}

/** An Authorization header, and the URLs whose origins alone may have it. */
export interface Authorization {
  header: string;
  urls: readonly string[];
}

/** What all sessions with one host share. */
export interface Connection {
  /** The host, for messages. */
  label: string;
  /** How long a request may stay silent, in milliseconds. */
  timeout: number;
  quota: Quota;
  /** Undefined without credentials. */
  authorization(auth: Auth, transport: Transport): Promise<Authorization | undefined> | Authorization | undefined;
  /** Drops a token that was refused. Returns whether another can be had. */
  renew?(): boolean;
  /** What to tell the operator when the API answers 401. */
  badCredentials: string;
  /** Matches the path of the page where people sign in. */
  signInPath: RegExp;
  /** Follows "URL leads to a sign-in page", up to the end of the message. */
  signInAdvice: string;
}

export type Consume<T> = (response: Response) => Promise<T>;

/** Thrown by a consumer that finds a rate limit in an answer that is no 429. */
export class RateLimited extends Error {}

/** Sends one session's requests with retries, within the host's limits, and counts what they cost. */
export class Transport<C extends Connection = Connection> {
  constructor(
    readonly connection: C,
    readonly session: SourceSession,
    readonly signal: AbortSignal,
  ) {}

  /** `consume` sees every answer but a 5xx, a 429, and a 401 to a bearer. It runs again if the body is cut short. */
  async send<T>(request: HostRequest, consume: Consume<T>): Promise<T> {
    const { url, resource } = request;
    const { label, quota, renew } = this.connection;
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
            throw new SourceError("refused", `${describeUrl(url)} stays over ${label}'s rate limit.`);
          throw new SourceError(
            "rate-limited",
            `Requests stay over ${label}'s rate limit. See what else uses the token.`,
          );
        }
        if (isFailure(error, "bad-credentials") && !renewed && renew?.()) renewed = true;
        else if (this.isTransient(request, error) && ++failures < (request.attempts ?? ATTEMPTS)) {
          await sleep(FIRST_RETRY_MILLISECONDS * 2 ** (failures - 1), signal);
        } else {
          if (isFailure(error, "flaky", "unreachable", "timeout")) session.failuresInARow++;
          throw error;
        }
      }
    }
  }

  signInRequired(url: string): SourceError {
    return new SourceError("sign-in", `${describeUrl(url)} leads to a sign-in page${this.connection.signInAdvice}`);
  }

  protected isTransient(_request: HostRequest, error: unknown): boolean {
    return isFailure(error, "flaky", "unreachable");
  }

  /** The request as it is sent without credentials. */
  protected exchangeOf(request: HostRequest): Exchange {
    const { timeout, signInPath } = this.connection;
    const checkRedirect = ({ pathname }: URL): void => {
      if (signInPath.test(pathname)) throw this.signInRequired(request.url);
    };
    return { ...request, checkRedirect, timeout, signal: this.signal, spent: this.session.spent };
  }

  /** Throws for a status that says nothing about what was asked for. */
  protected async checkStatus<T>({ url, auth }: HostRequest, response: Response, consume: Consume<T>): Promise<T> {
    const { status } = response;
    if (status >= 500) {
      const Failure = status === 502 || status === 504 ? GatewayTimeout : SourceError;
      throw new Failure("flaky", `${describeUrl(url)} answered ${status}.`);
    }
    if (status === 401 && auth === "bearer") throw new SourceError("bad-credentials", this.connection.badCredentials);
    if (status === 429) throw new RateLimited();
    return consume(response);
  }

  async #attempt<T>(request: HostRequest, consume: Consume<T>): Promise<T> {
    const { quota } = this.connection;
    const { resource, auth } = request;
    const { answered } = this.session;
    answered[resource] ??= false;
    const authorization = auth && (await this.connection.authorization(auth, this));
    const authorize = ({ origin }: URL): string | undefined =>
      authorization?.urls.some((url) => new URL(url).origin === origin) ? authorization.header : undefined;
    return exchange({ ...this.exchangeOf(request), authorize }, async (response) => {
      const { status, headers } = response;
      quota.observe(resource, headers);
      answered[resource] ||= status < 400 || ABSENT.includes(status);
      try {
        const result = await this.checkStatus(request, response, consume);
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
}
