import { RegistryError } from "../../registry/domain/errors.ts";

export const GONE_STATUSES = [404, 410, 451];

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

/** A source did not give an answer that anything may be concluded from. */
export class SourceError extends RegistryError {
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string) {
    super("upstream-unavailable", message);
    this.kind = kind;
  }
}

/** A 502 or 504, which is also how a host gives up on an answer that is too much work. */
export class GatewayTimeout extends SourceError {}

export class ConnectionLost extends SourceError {}

export function isFailure(error: unknown, ...kinds: FailureKind[]): error is SourceError {
  return error instanceof SourceError && kinds.includes(error.kind);
}

/** For `catch`: gives undefined if the host has turned the request away. */
export function unlessTurnedAway(error: unknown): undefined {
  if (!isFailure(error, "refused", "sign-in")) throw error;
}

/** Whether the host says that there is no such file. Any other failure is thrown. */
export async function isMissing(download: (read: () => Promise<boolean>) => Promise<boolean>): Promise<boolean> {
  try {
    return await download(async () => false);
  } catch (error) {
    if (isFailure(error, "missing")) return true;
    throw error;
  }
}

/** A URL for messages. Download links carry signatures in their query. */
export function describeUrl(url: string): string {
  const { host, pathname } = new URL(url);
  return host + pathname;
}

const UNREACHABLE =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|CONNECT_TIMEOUT|ETIMEDOUT|CERT|SIGNATURE|bad port|proxy/i;

export function networkFailure(error: unknown, url: string): SourceError {
  const cause = (error as { cause?: { code?: string; message?: string } } | undefined)?.cause;
  const reason =
    (cause instanceof RegistryError ? undefined : cause?.code) ?? cause?.message ?? "the connection was lost";
  return UNREACHABLE.test(reason)
    ? new SourceError("unreachable", `${new URL(url).host} cannot be reached (${reason}).`)
    : new ConnectionLost("flaky", `The request for ${describeUrl(url)} was cut short (${reason}).`);
}
