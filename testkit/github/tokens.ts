import { randomBytes } from "node:crypto";

export type Caller = "anonymous" | "token" | "bad-credentials";

export class Tokens {
  readonly #accepted: Set<string> | undefined;
  readonly #expiryOfIssued = new Map<string, number>();

  /** With no list, any token is accepted, except an issued one that has expired. */
  constructor(accepted?: string[]) {
    this.#accepted = accepted && new Set(accepted);
  }

  issue(prefix: string, expiresAt?: Date): string {
    const token = `${prefix}_${randomBytes(18).toString("hex")}`;
    this.#expiryOfIssued.set(token, expiresAt?.getTime() ?? Number.POSITIVE_INFINITY);
    return token;
  }

  identify(authorization: string | undefined): Caller {
    if (authorization === undefined) return "anonymous";
    const token = tokenIn(authorization);
    if (!token) return "bad-credentials";
    const expiry = this.#expiryOfIssued.get(token);
    const valid = expiry === undefined ? (this.#accepted?.has(token) ?? true) : Date.now() < expiry;
    return valid ? "token" : "bad-credentials";
  }
}

export function tokenIn(authorization: string): string | undefined {
  const [, scheme = "", value] = /^(token|bearer|basic) +(\S+)$/i.exec(authorization) ?? [];
  if (!value || scheme.toLowerCase() !== "basic") return value;
  const [user, password] = Buffer.from(value, "base64").toString().split(":");
  return password || user;
}
