import { partition } from "es-toolkit";
import type { Address } from "../domain/address.ts";
import { isoTime } from "../domain/time.ts";
import { latestOf, nameVersions, newestFirst } from "../domain/version.ts";
import type { RemoteVersion } from "../net/documents.ts";
import { NOT_APPROVED } from "./holding.ts";
import type { PulledListing } from "./pulled-listing.ts";
import type { Retry, Upstream } from "./upstream.ts";

// The versions that an upstream lists, and that are not stored yet.

/** Fetches a version, which then waits for approval. */
export function holding(upstream: Upstream, version: string, pull: (reviewer: Upstream) => Promise<unknown>): Retry {
  return { version, what: "hold", run: () => pull(upstream.usedBy({ ...upstream.caller, isReviewer: true })) };
}

/** The version that `init` would choose if no approval were needed, unless it is stored already. */
export function newestToHold(
  upstream: Upstream,
  offered: readonly RemoteVersion[],
  isStored: (version: string) => boolean,
): string[] {
  const newest = upstream.needsApproval ? latestOf(offered.filter((entry) => upstream.isOldEnough(entry))) : undefined;
  return newest && !isStored(newest.version) ? [newest.version] : [];
}

/** Those of the versions that the rules keep out, each once. */
export function deniedAmong(upstream: Upstream, address: Address, versions: string[]): PulledListing["unlisted"] {
  return [...new Set(versions)].flatMap((version) => {
    const reason = upstream.whyDenied(address, version);
    return reason ? { version, state: { kind: "denied", reason } as const } : [];
  });
}

/**
 * Adds them to a listing, unless they need approval, and a warning about those that are too young.
 * A mirror's client shows no warning, so a list that is empty for that is also logged.
 */
export function withFresh(
  upstream: Upstream,
  address: Address,
  stored: PulledListing,
  fresh: readonly RemoteVersion[],
): PulledListing {
  const { policy, ports, needsApproval, caller } = upstream;
  const [old, young] = partition(fresh, (entry) => upstream.isOldEnough(entry));
  const [offered, held] = needsApproval && !caller.isOfferedPending ? [[], old] : [old, []];
  const versions = [...offered, ...stored.versions].sort(newestFirst);
  const unlisted = [...stored.unlisted, ...held.map(({ version }) => ({ version, state: NOT_APPROVED }))]
    .map((entry) => (entry.state.kind === "pending" ? { ...entry, state: NOT_APPROVED } : entry))
    .sort(newestFirst);
  if (young.length === 0) return { ...stored, versions, unlisted };
  const oldest = young.reduce((earliest, { time = 0 }) => Math.min(earliest, time), Infinity);
  const warning = `Too new, and held back by --upstream-min-age until ${isoTime(oldest + policy.minAge)} or later: ${nameVersions(young.map(({ version }) => version))}.`;
  if (versions.length === 0) ports.log.warn(`${upstream.nameOf(address)} lists nothing. ${warning}`);
  return { ...stored, versions, unlisted, warnings: [...stored.warnings, warning] };
}
