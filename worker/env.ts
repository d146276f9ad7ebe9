import type { D1Database, Queue, R2Bucket } from "@cloudflare/workers-types";
import type { CrawlJob } from "../crawler/schedule/queue.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MIB } from "../registry/domain/limits.ts";
import { parseDuration } from "../registry/domain/time.ts";
import { UNSIGNED_POLICIES, type UnsignedPolicy } from "../registry/domain/trust.ts";

export type ChainJob = { job: "chain"; chain: "index" | "site"; id: string; from: string };
export type Job = CrawlJob | ChainJob | { job: "tick"; now: number } | { job: "refresh"; path: string };
export type Message = Job & { isPrivate?: boolean };

/** The bindings of wrangler.toml. Variables and secrets arrive beside them. */
export interface Env {
  BUCKET: R2Bucket;
  STATE: D1Database;
  INDEX: D1Database;
  /** The state and the index of private packages. Without it there can be none. */
  PRIVATE?: D1Database;
  JOBS: Queue<Message>;
}

export type Variables = Record<string, string | undefined>;

/** The flags of `serve` that apply to a Worker, from the same variables. */
export interface WorkerSettings {
  variables: Variables;
  baseUrl: string;
  unsigned: UnsignedPolicy;
  keepArchives: boolean;
  isClosed: boolean;
  /** Zero turns sweeps off. */
  poll: number;
  /** Both in bytes a day. */
  auditBudget: number;
  docsBudget: number;
  upstreamMinAge: number;
  githubTimeout: number | undefined;
}

function booleanOf(text: string): boolean | undefined {
  return /^(1|true|yes|on)$/i.test(text) ? true : /^(0|false|no|off)$/i.test(text) ? false : undefined;
}

function baseUrlOf(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isPlain = url && /^https?:$/.test(url.protocol) && !url.search && !url.hash && !url.username;
  return isPlain ? url.href.replace(/\/+$/, "") : undefined;
}

export function settingsOf(env: Env): WorkerSettings {
  // TOML also has booleans and numbers.
  const plain = Object.entries(env).filter(([, value]) => ["string", "boolean", "number"].includes(typeof value));
  const variables: Variables = Object.fromEntries(plain.map(([name, value]) => [name, `${value}`.trim() || undefined]));
  function read<T>(name: string, parse: (text: string) => T | undefined, form: string): T | undefined {
    const text = variables[`TOFU_REGISTRY_${name}`];
    const value = text === undefined ? undefined : parse(text);
    if (text === undefined || value !== undefined) return value;
    throw new RegistryError("internal", `TOFU_REGISTRY_${name} must be ${form}. Correct it, and deploy again.`);
  }
  const duration = (name: string): number | undefined => read(name, parseDuration, "a duration such as 15m");
  const policyOf = (text: string): UnsignedPolicy | undefined => UNSIGNED_POLICIES.find((policy) => policy === text);
  const wholeNumberOf = (text: string): number | undefined => (/^\d{1,7}$/.test(text) ? Number(text) : undefined);
  const budget = (name: string, usual: number): number =>
    (read(name, wholeNumberOf, "a whole number of MiB") ?? usual) * MIB;
  const poll = duration("POLL") ?? 0;
  return {
    variables,
    baseUrl: read("PUBLIC_URL", baseUrlOf, "a URL such as https://registry.example.com") ?? "",
    unsigned: read("UNSIGNED", policyOf, `one of ${UNSIGNED_POLICIES.join(", ")}`) ?? "countersign",
    keepArchives: read("KEEP_ARCHIVES", booleanOf, "true or false") ?? false,
    isClosed: read("PRIVATE", booleanOf, "true or false") ?? false,
    poll,
    auditBudget: budget("AUDIT_BUDGET", 5000),
    docsBudget: poll || variables.TOFU_REGISTRY_WEBHOOK_SECRET ? budget("DOCS_BUDGET", 5000) : 0,
    upstreamMinAge: duration("UPSTREAM_MIN_AGE") ?? 0,
    githubTimeout: duration("GITHUB_TIMEOUT") || undefined,
  };
}
