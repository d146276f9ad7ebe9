import { RegistryError } from "../../../registry/domain/errors.ts";

export type FailureKind =
  /** A 5xx or a broken connection: worth another try at once. */
  | "flaky"
  | "timeout"
  /** No connection could be made. */
  | "unreachable"
  | "bad-credentials"
  /** The API stays over its limit, however long we have paused. */
  | "rate-limited"
  /** A download led to a sign-in page. */
  | "sign-in"
  /** A download answered 404, 410 or 451. */
  | "missing"
  | "refused";

/** GitHub did not give an answer that anything may be concluded from. */
export class GitHubError extends RegistryError {
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string) {
    super("upstream-unavailable", message);
    this.kind = kind;
  }
}

/** A 502 or 504, which is also how GitHub gives up on an answer that is too much work. */
export class GatewayTimeout extends GitHubError {}

class ConnectionLost extends GitHubError {}

/** Whether GitHub has never answered. A firewall may refuse a connection, or accept it and hang up. */
export function isOutOfReach(error: unknown, spent: { bytes: number }): boolean {
  return spent.bytes === 0 && (error instanceof ConnectionLost || isFailure(error, "unreachable"));
}

export function isFailure(error: unknown, ...kinds: FailureKind[]): error is GitHubError {
  return error instanceof GitHubError && kinds.includes(error.kind);
}

/** A URL for messages. Download links carry signatures in their query. */
export function describeUrl(url: string): string {
  const { host, pathname } = new URL(url);
  return host + pathname;
}

const UNREACHABLE =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|CONNECT_TIMEOUT|ETIMEDOUT|CERT|SIGNATURE|bad port|proxy/i;

export function signInRequired(url: string): GitHubError {
  return new GitHubError(
    "sign-in",
    `${describeUrl(url)} leads to a sign-in page, as on an Enterprise Server in private mode, so clients cannot download it. Set GH_TOKEN and run \`private add NAMESPACE --move\`: private packages are fetched with the token, and served from here.`,
  );
}

export function networkFailure(error: unknown, url: string): GitHubError {
  const cause = (error as { cause?: { code?: string; message?: string } } | undefined)?.cause;
  const reason =
    (cause instanceof RegistryError ? undefined : cause?.code) ?? cause?.message ?? "the connection was lost";
  return UNREACHABLE.test(reason)
    ? new GitHubError("unreachable", `${new URL(url).host} cannot be reached (${reason}).`)
    : new ConnectionLost("flaky", `The request for ${describeUrl(url)} was cut short (${reason}).`);
}
