import type { Bans } from "../domain/blacklist.ts";
import { clipped } from "../domain/errors.ts";
import { groupBy } from "../domain/lists.ts";
import type { Approval, Withdrawal } from "../domain/package-schema.ts";
import { type ServedStanding, standingOf, type TrustContext, type TrustFacts } from "../domain/trust.ts";
import { nameVersions } from "../domain/version.ts";
import type { Catalog } from "../ports/partition.ts";

/** Why clients are not offered a version. */
export interface Unlisted {
  kind: "blacklisted" | "deleted" | "withdrawn" | "pending" | "rejected" | "hidden" | "denied";
  reason: string;
}

/** A module's state. A listed provider version has its standing instead. */
const LISTED = { kind: "listed" } as const;

export type VersionState = typeof LISTED | ServedStanding | Unlisted;

interface VersionFacts {
  /** Canonical. */
  version: string;
  approval?: Approval;
  withdrawn?: Withdrawal;
}

export const AWAITS_APPROVAL = "A version is listed once someone has approved it.";

/** Whether a version is offered to clients. A ban comes first, then a withdrawal, approval, and a provider's trust. */
export function stateOf(entry: VersionFacts, bans: Bans): typeof LISTED | Unlisted;
export function stateOf(entry: VersionFacts & TrustFacts, bans: Bans, trust: TrustContext): ServedStanding | Unlisted;
export function stateOf(entry: VersionFacts, bans: Bans, trust?: TrustContext): VersionState {
  const ban = bans?.[entry.version];
  if (ban !== undefined) return { kind: "blacklisted", reason: ban };
  const { withdrawn, approval } = entry;
  if (withdrawn) return { kind: withdrawn.deleted ? "deleted" : "withdrawn", reason: withdrawn.reason };
  if (approval?.state === "pending") return { kind: "pending", reason: AWAITS_APPROVAL };
  if (approval?.state === "rejected") return { kind: "rejected", reason: approval.reason ?? "No reason was given." };
  return trust ? standingOf(entry as VersionFacts & TrustFacts, trust) : LISTED;
}

export function isUnlisted(state: VersionState): state is Unlisted {
  return "reason" in state;
}

/** What a client is told that asks for the version. */
export function whyUnlisted({ kind, reason }: Unlisted): string {
  if (kind === "deleted" || kind === "rejected") return `It was ${kind}: ${reason}`;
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

const REASONS_SHOWN = 5;
const REASON_LENGTH = 1000;

type Explained = { version: string; reason: string };
type States = readonly { version: string; state: VersionState }[];

function ofKind(states: States, kind: Unlisted["kind"]): Explained[] {
  return states.flatMap(({ version, state }) => (state.kind === kind ? { version, reason: state.reason } : []));
}

/** Clients print every warning at each `init`, so versions are grouped by reason and their number is bounded. */
function sentencesOn(entries: readonly Explained[], participle: string): string[] {
  const groups = Array.from(
    groupBy(entries, ({ reason }) => reason),
    ([reason, alike]) => ({ reason: clipped(reason, REASON_LENGTH), versions: alike.map(({ version }) => version) }),
  );
  const sentences = groups
    .slice(0, REASONS_SHOWN)
    .map(({ reason, versions }) =>
      versions.length === 1
        ? `Version ${versions[0]} was ${participle}. ${reason}`
        : `Versions ${nameVersions(versions)} were ${participle}. ${reason}`,
    );
  const others = groups.slice(REASONS_SHOWN).flatMap(({ versions }) => versions);
  if (others.length === 0) return sentences;
  return [...sentences, `Also ${participle}: ${nameVersions(others)}. The package's status page says why.`];
}

export function withdrawalWarnings(states: States): string[] {
  return [
    ...sentencesOn(ofKind(states, "withdrawn"), "withdrawn"),
    ...sentencesOn(ofKind(states, "deleted"), "deleted"),
  ];
}

/** Why versions are not listed, other than by a withdrawal. A policy is named only when it leaves none. */
export function unlistedNotices(states: States, invalid: readonly Explained[] = [], listed: number): string[] {
  return [
    ...sentencesOn(ofKind(states, "blacklisted"), "blacklisted"),
    ...sentencesOn(ofKind(states, "denied"), "denied"),
    ...sentencesOn(ofKind(states, "pending"), "held back"),
    ...sentencesOn(ofKind(states, "rejected"), "rejected"),
    ...sentencesOn([...invalid, ...(listed === 0 ? ofKind(states, "hidden") : [])], "left out"),
  ];
}

/** The approval that counts for a caller: a reviewer is served a pending version as any other. */
export function approvalFor(
  { servesPending }: Pick<Catalog, "servesPending">,
  approval?: Approval,
): Approval | undefined {
  return servesPending && approval?.state === "pending" ? undefined : approval;
}

export function reviewWarnings(listed: readonly { version: string; approval?: Approval }[]): string[] {
  const pending = listed.flatMap(({ version, approval }) => (approval?.state === "pending" ? version : []));
  return pending.length > 0 ? [`Not approved yet, and offered only to reviewers: ${nameVersions(pending)}.`] : [];
}
