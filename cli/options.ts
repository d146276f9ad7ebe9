import { readFileSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import { readAll } from "../registry/domain/bytes.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { streamFrom } from "../registry/domain/streams.ts";
import { parseDuration } from "../registry/domain/time.ts";
import { UNSIGNED_POLICIES, type UnsignedPolicy } from "../registry/domain/trust.ts";
import { streamFile } from "../registry/storage/node/stream-file.ts";

export interface LocalOptions {
  data: string;
  state?: string;
}

export interface GitHubOptions extends LocalOptions {
  keepArchives?: boolean;
  githubTimeout?: number;
}

export function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds === undefined)
    throw new InvalidArgumentError("Write a duration with its unit, such as 90s, 5m or 1h30m.");
  return milliseconds;
}

export function integerFrom(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Write a whole number from ${least} to ${most}.`);
  };
}

export function baseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.search && !url.hash && !url.username)
    return url.href.replace(/\/+$/, "");
  throw new InvalidArgumentError("Write a URL such as https://registry.example.com.");
}

/** A command that works on a data folder on this machine. */
export function localCommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option("--data <dir>", "the data tree", ".")
    .option("--state <dir>", "the state folder (default: .registry in the data folder)");
}

/** A local command that talks to GitHub. */
export function gitHubCommand(parent: Command, usage: string, description: string): Command {
  return localCommand(parent, usage, description)
    .option("--keep-archives", "store zips, checksums, signatures and module sources, and serve them from here")
    .option("--github-timeout <duration>", "how long a request to GitHub may stay silent (default: 20s)", duration);
}

export function unsignedOption(fallback: UnsignedPolicy = "countersign"): Option {
  return new Option("--unsigned <policy>", "what clients get for providers without a key")
    .choices(UNSIGNED_POLICIES)
    .default(fallback);
}

export function reasonOption(): Option {
  return new Option("--reason <text>", "why, for the record").makeOptionMandatory().argParser((text) => {
    const reason = text.replace(/\p{Cc}+/gu, " ").trim();
    if (reason !== "" && reason.length <= 500) return reason;
    throw new InvalidArgumentError("Give a reason of at most 500 characters.");
  });
}

/** The message leaves out the path, in case a secret was given in its place. */
function unreadable(what: string, error: unknown): RegistryError {
  const { code } = error as NodeJS.ErrnoException;
  return new RegistryError("not-found", `${what} cannot be read (${code}). Check its path and permissions.`);
}

export function readTextFile(path: string, what: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    throw unreadable(what, error);
  }
}

/** Reads a file that a user names, or standard input for `-`. */
export async function readInput(path: string, limit: number, what: string): Promise<Uint8Array> {
  try {
    return await readAll(path === "-" ? streamFrom(process.stdin) : streamFile(path), limit, what);
  } catch (error) {
    throw error instanceof RegistryError ? error : unreadable(what, error);
  }
}
