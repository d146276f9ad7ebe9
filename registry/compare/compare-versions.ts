import { type DescribedVersion, isListed } from "../catalog/describe-package.ts";
import { type Unlisted, whyUnlisted } from "../catalog/version-state.ts";
import { WHY_LIMITED } from "../docs/docs-budget.ts";
import type { FoundDocs } from "../docs/find-docs.ts";
import type { DocsManifest } from "../docs/model.ts";
import type { Address } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { isoTime } from "../domain/time.ts";
import { inTurns } from "../domain/turns.ts";
import { compareVersions, isPrerelease, latestOf, parseVersion, withoutBuild } from "../domain/version.ts";
import { type Comparison, type Differences, EFFECTS, effectOf } from "./comparison.ts";
import { moduleDifferences } from "./module-changes.ts";
import { providerDifferences } from "./provider-changes.ts";

const NOTES_KEPT = 20;
const RETRY_SECONDS = 5;

/** A package of any origin. `name` is its address as text. */
export interface ComparedPackage {
  name: string;
  address: Address;
  versions: readonly DescribedVersion[];
}

export type UnreadDocs = Exclude<FoundDocs, { state: "stored" }>;

export interface ReadVersion {
  version: string;
  manifest: DocsManifest;
}

/** The version that a user names, if it installs. The others have no docs. */
export function chosenVersion({ name, versions }: ComparedPackage, text: string): string {
  if (text.trim().toLowerCase() === "latest") {
    const latest = latestOf(versions.filter(isListed));
    if (latest) return latest.version;
    throw new RegistryError("not-found", `${name} has no version that installs. Its status says why.`);
  }
  const version = parseVersion(text);
  const entry = versions.find((one) => one.version === version);
  if (!entry)
    throw new RegistryError("not-found", `${name} has no version ${version}. Its version list shows what there is.`);
  if (isListed(entry)) return version;
  const why = whyUnlisted({ kind: entry.state, reason: entry.reason } as Unlisted);
  const remedy = "Compare the nearest version that installs.";
  throw new RegistryError(
    "not-found",
    `${name} ${version} is ${entry.state}, so its source is not read. ${remedy} ${why}`,
  );
}

const numbersIn = (version: string): string[] => version.split(/[.+-]/, 3);

function stepBetween(from: string, to: string): Comparison["step"] {
  const order = compareVersions(withoutBuild(from), withoutBuild(to));
  if (order >= 0) return order === 0 ? "none" : "downgrade";
  const [old, now] = [numbersIn(from), numbersIn(to)];
  return (["major", "minor", "patch"] as const).find((_, at) => old[at] !== now[at]) ?? "prerelease";
}

/** Below 1.0.0, the first number that is not 0 counts as the major one. A pre-release promises nothing. */
function promisesNoBreak(from: string, step: Comparison["step"]): boolean {
  const [major, minor] = numbersIn(from);
  if (isPrerelease(from)) return false;
  return step === "patch" ? major !== "0" || minor !== "0" : step === "minor" && major !== "0";
}

const NO_DIFFERENCES: Differences = { changes: [], notes: { from: [], to: [] } };

function comparisonOf(address: string, from: string, to: string, differences: Differences): Comparison {
  const changes = EFFECTS.flatMap((effect) => differences.changes.filter((change) => effectOf(change) === effect));
  const notes = (["from", "to"] as const).flatMap((side) =>
    differences.notes[side].slice(0, NOTES_KEPT).map((note) => `${{ from, to }[side]}: ${note}`),
  );
  const [step, breaking] = [stepBetween(from, to), changes.some((change) => change.breaking)];
  const hidden_breaking = breaking && promisesNoBreak(from, step);
  return { address, from, to, step, breaking, hidden_breaking, complete: notes.length === 0, notes, changes };
}

export async function compareDocs(
  { name, address }: ComparedPackage,
  from: ReadVersion,
  to: ReadVersion,
): Promise<Comparison> {
  const differences =
    from.version === to.version
      ? NO_DIFFERENCES
      : address.kind === "module"
        ? await inTurns(moduleDifferences(from.manifest, to.manifest))
        : providerDifferences(from.manifest, to.manifest);
  return comparisonOf(name, from.version, to.version, differences);
}

/** Why a version cannot be compared without its docs. */
export function whyUnread(version: string, docs: UnreadDocs): RegistryError {
  if (docs.state === "failed") {
    const next = docs.retryAt ? ` The next try is after ${isoTime(docs.retryAt)}.` : "";
    return new RegistryError(
      "upstream-unavailable",
      `The source of ${version} could not be read. ${docs.problem}${next}`,
    );
  }
  if (docs.state === "limited") {
    const message = `The source of ${version} cannot be fetched now. ${WHY_LIMITED[docs.limit]}`;
    return new RegistryError("rate-limited", `${message} Try again after ${isoTime(docs.retryAt)}.`);
  }
  if (docs.state === "uploaded") {
    return new RegistryError("conflict", `${version} was uploaded without its docs, so there is nothing to compare.`);
  }
  if (docs.state === "none") {
    return new RegistryError("conflict", `${version} has no docs here, so there is nothing to compare. ${docs.reason}`);
  }
  if (docs.state === "absent") {
    const remedy = "Fetching is turned off here. The operator can run `crawl --docs`, or set `--docs-budget`.";
    return new RegistryError("conflict", `The source of ${version} has not been fetched. ${remedy}`);
  }
  docs.state satisfies "waiting";
  const message = `The source of ${version} is still being fetched. Try again in a few seconds.`;
  return new RegistryError("not-ready", message, { retryAfter: RETRY_SECONDS });
}

/** Compares two versions as a user names them. `docsOf` gets one version's docs, waiting as long as the caller can. */
export async function compareNamed(
  compared: ComparedPackage,
  asked: { from: string; to: string },
  docsOf: (version: string) => Promise<FoundDocs>,
): Promise<Comparison> {
  const [from, to] = [chosenVersion(compared, asked.from), chosenVersion(compared, asked.to)];
  if (from === to) return comparisonOf(compared.name, from, to, NO_DIFFERENCES);
  const [old, now] = await Promise.all([docsOf(from), docsOf(to)]);
  if (!old.manifest) throw whyUnread(from, old);
  if (!now.manifest) throw whyUnread(to, now);
  return compareDocs(compared, { version: from, manifest: old.manifest }, { version: to, manifest: now.manifest });
}
