import type { D1Database, Queue, R2Bucket } from "@cloudflare/workers-types";
import type { CrawlJob } from "../crawler/schedule/queue.ts";
import { type Setting, type Variables, variablesOf } from "../registry/domain/settings.ts";
import { type RegistrySettings, SETTINGS, settingsOf } from "../registry/settings.ts";

export type ChainJob = {
  job: "chain";
  chain: "index" | "site" | "verify" | "recheck" | "clean-up" | "wishes" | "docs";
  id: string;
  from: string;
};
export type Job = CrawlJob | ChainJob | { job: "tick"; now: number } | { job: "refresh"; path: string };
export type NotifyJob = { job: "collect" } | { job: "deliver"; receiver: string };
export type Message = (Job | NotifyJob) & { isPrivate?: boolean };

/** The bindings of wrangler.toml. Variables and secrets arrive beside them. */
export interface Env {
  BUCKET: R2Bucket;
  STATE: D1Database;
  INDEX: D1Database;
  /** The state and the index of private packages. Without it there can be none. */
  PRIVATE?: D1Database;
  JOBS: Queue<Message>;
}

/** Those that apply to a Worker. */
export function variablesIn(env: Env): Variables {
  const ignored = Object.entries<Setting>(SETTINGS).flatMap(([key, setting]) =>
    setting.nodeOnly ? variablesOf(key, setting) : [],
  );
  // TOML also has booleans and numbers.
  const plain = Object.entries(env).filter(([name, value]) => typeof value !== "object" && !ignored.includes(name));
  return Object.fromEntries(plain.map(([name, value]) => [name, `${value ?? ""}`.trim() || undefined]));
}

/** From the same variables as for `serve`. */
export function workerSettingsOf(env: Env): RegistrySettings {
  return settingsOf(variablesIn(env));
}
