import type { Bans } from "../domain/blacklist.ts";
import { groupBy } from "../domain/lists.ts";
import type { Withdrawal } from "../domain/package-file.ts";
import type { ServedStanding, TrustContext, TrustFacts } from "../domain/trust.ts";
import { standingOf } from "../domain/trust.ts";
import { nameVersions } from "./catalog.ts";

/** Why clients are not offered a version. They are warned of one that is withdrawn, and not of the others. */
export interface Unlisted {
  kind: "blacklisted" | "withdrawn" | "hidden";
  reason: string;
}

/** A module's state. A listed provider version has its standing instead. */
const LISTED = { kind: "listed" } as const;

export type VersionState = typeof LISTED | ServedStanding | Unlisted;

interface VersionFacts {
  /** Canonical. */
  version: string;
  withdrawn?: Withdrawal;
}

/** Whether a version is offered to clients. A ban comes first, then a withdrawal, and then for a provider its trust. */
export function stateOf(entry: VersionFacts, bans: Bans): typeof LISTED | Unlisted;
export function stateOf(entry: VersionFacts & TrustFacts, bans: Bans, trust: TrustContext): ServedStanding | Unlisted;
export function stateOf(entry: VersionFacts, bans: Bans, trust?: TrustContext): VersionState {
  const ban = bans?.[entry.version];
  if (ban !== undefined) return { kind: "blacklisted", reason: ban };
  if (entry.withdrawn) return { kind: "withdrawn", reason: entry.withdrawn.reason };
  return trust ? standingOf(entry as VersionFacts & TrustFacts, trust) : LISTED;
}

export function isUnlisted(state: VersionState): state is Unlisted {
  return "reason" in state;
}

/** What a client is told that asks for the version. */
export function whyUnlisted({ kind, reason }: Unlisted): string {
  return kind === "blacklisted" ? `It is blacklisted: ${reason}` : reason;
}

/** A state as the status API and the pages show it. */
export function describeState(state: VersionState): {
  state: "listed" | Unlisted["kind"];
  trust?: ServedStanding["kind"];
  reason?: string;
} {
  if (isUnlisted(state)) return { state: state.kind, reason: state.reason };
  return { state: "listed", trust: state.kind === "listed" ? undefined : state.kind };
}

const WITHDRAWALS_SHOWN = 5;

/** Clients print every warning at each `init`, so versions are grouped by reason and their number is bounded. */
export function withdrawalWarnings(states: readonly { version: string; state: VersionState }[]): string[] {
  const withdrawn = states.flatMap(({ version, state }) => (state.kind === "withdrawn" ? { version, ...state } : []));
  const groups = Array.from(
    groupBy(withdrawn, ({ reason }) => reason),
    ([reason, entries]) => ({ reason, versions: entries.map(({ version }) => version) }),
  );
  const warnings = groups
    .slice(0, WITHDRAWALS_SHOWN)
    .map(({ reason, versions }) =>
      versions.length === 1
        ? `Version ${versions[0]} was withdrawn. ${reason}`
        : `Versions ${nameVersions(versions)} were withdrawn. ${reason}`,
    );
  const others = groups.slice(WITHDRAWALS_SHOWN).flatMap(({ versions }) => versions);
  return others.length > 0 ? [...warnings, `Also withdrawn: ${nameVersions(others)}.`] : warnings;
}
