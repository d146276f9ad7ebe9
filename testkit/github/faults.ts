import { STATUS_CODES } from "node:http";
import { bytes, json, text } from "../replies.ts";
import { apiError, type Exchange, type RequestKind } from "./context.ts";
import {
  graphqlLimitExceeded,
  Quota,
  queryTimedOut,
  quotaNameOf,
  restLimitExceeded,
  secondaryLimitExceeded,
} from "./limits.ts";

export type Fault =
  | { status: number; message?: string }
  | { json: unknown }
  | { html: string }
  | { delayMs: number }
  | { graphqlFails: string }
  | "hang"
  | "cut"
  | "trickle"
  | "ignore-range"
  | "primary-limit"
  | "secondary-limit"
  | "graphql-rate-limited"
  | "graphql-timeout";

export interface FaultTarget {
  kind: RequestKind;
  method: string;
  path: string;
  body?: string;
}

export type FaultMatcher = (request: FaultTarget) => boolean;

const CHAOS: Fault[] = [{ status: 500 }, { status: 502 }, { status: 503 }, "cut", "primary-limit", "secondary-limit"];

export class Faults {
  #rules: { match: FaultMatcher; fault: Fault; times: number }[] = [];
  #chaos: { random: () => number; probability: number } | undefined;

  add(match: FaultMatcher, fault: Fault, { times = Number.POSITIVE_INFINITY }: { times?: number } = {}): void {
    this.#rules.push({ match, fault, times });
  }

  startChaos(seed: number, probability: number): void {
    this.#chaos = { random: seededRandom(seed), probability };
  }

  has(fault: Fault): boolean {
    return this.#rules.some((rule) => rule.fault === fault);
  }

  clear(): void {
    this.#rules = [];
    this.#chaos = undefined;
  }

  /** Delays and failing repositories add up. The first rule of any other kind ends the search. */
  take(request: FaultTarget): Fault[] {
    const taken: Fault[] = [];
    for (const rule of this.#rules) {
      if (rule.times <= 0 || !rule.match(request)) continue;
      rule.times--;
      taken.push(rule.fault);
      if (typeof rule.fault === "string" || !("delayMs" in rule.fault || "graphqlFails" in rule.fault)) return taken;
    }
    if (this.#chaos && this.#chaos.random() < this.#chaos.probability) {
      taken.push(CHAOS[Math.floor(this.#chaos.random() * CHAOS.length)] as Fault);
    }
    return taken;
  }
}

/** The answer that a fault sends in place of the real one, if it is that kind of fault. */
export function faultResponse(fault: Fault, exchange: Exchange): Response | undefined {
  const { kind } = exchange.logged;
  const isApi = kind === "rest" || kind === "graphql";
  const spentQuota = () => new Quota(quotaNameOf(exchange), { remaining: 0, resetInSeconds: 1 });
  if (typeof fault === "object") {
    if ("json" in fault) return json(fault.json);
    if ("html" in fault) return bytes(fault.html, "text/html; charset=utf-8");
    if (!("status" in fault)) return undefined;
    const { message = STATUS_CODES[fault.status] ?? "Error" } = fault;
    return isApi ? apiError(fault.status, message) : text(message, fault.status);
  }
  if (!isApi && (fault === "primary-limit" || fault === "secondary-limit")) {
    return text("Too Many Requests", 429, { "retry-after": "1" });
  }
  switch (fault) {
    case "primary-limit":
      return kind === "graphql" ? graphqlLimitExceeded(spentQuota()) : restLimitExceeded(spentQuota());
    case "secondary-limit":
      return secondaryLimitExceeded({ "retry-after": "1" });
    case "graphql-rate-limited":
      return graphqlLimitExceeded(spentQuota());
    case "graphql-timeout":
      return queryTimedOut();
    default:
      return undefined;
  }
}

/** A counter through MurmurHash3's finalizer, so that neighbouring seeds give unrelated runs. */
function seededRandom(seed: number): () => number {
  let state = seed | 0;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}
