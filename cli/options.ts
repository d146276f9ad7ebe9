import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../registry/domain/time.ts";
import { UNSIGNED_POLICIES, type UnsignedPolicy } from "../registry/domain/trust.ts";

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

const GO_NAMES: Record<string, string> = { win32: "windows", sunos: "solaris", x64: "amd64", ia32: "386" };

export const THIS_PLATFORM = [process.platform, process.arch].map((name) => GO_NAMES[name] ?? name).join("_");

export function platform(text: string): string {
  const name = text.trim().toLowerCase().replace("/", "_");
  if (/^[a-z0-9]{1,32}_[a-z0-9]{1,32}$/.test(name)) return name;
  throw new InvalidArgumentError("Write a platform as OS_ARCH, such as linux_amd64.");
}
