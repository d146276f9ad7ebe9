import { formatAddress } from "../domain/address.ts";
import type { NextStep } from "../domain/next-step.ts";
import { isKeyRefusal } from "../domain/refusal.ts";
import { addressOfRepository, formatRepository, repositoryNameOf } from "../domain/repository.ts";
import type { PackageStatus, VersionStatus } from "./status-schema.ts";

// What to tell the reader of a package or a tag that does not install. The pages and `status` share the words.

export interface Condition {
  kind: "gone" | "replaced" | "failing" | "never-crawled" | "no-tags";
  heading: string;
  /** The cause, and what to do. */
  text: string;
  since?: string;
}

const hasVersions = ({ versions }: PackageStatus): boolean => versions.some(({ state }) => state !== "ignored");

function howToRelease({ kind, tag_prefix = "" }: PackageStatus): string {
  return `${kind === "provider" ? "publish a release with" : "push"} a tag such as ${tag_prefix}v1.0.0`;
}

/** Why a package has no versions, or may lack some. Undefined if its last crawl went well and found any. */
export function conditionOf(status: PackageStatus): Condition | undefined {
  const { address, problem, failing_since: since, repository_state: state } = status;
  if (state === "replaced") {
    const text =
      problem ?? "Nothing is taken from that one. If it is the rightful successor, ask the operator to accept it.";
    return { kind: state, heading: "Its repository is gone, and another has taken the name", text, since };
  }
  if (problem && state) return { kind: state, heading: "Its repository is gone", text: problem, since };
  if (problem) return { kind: "failing", heading: "Its checks are failing", text: problem, since };
  if (status.uploaded || status.upstream) return undefined;
  if (status.last_checked === null) {
    const unknown = hasVersions(status) ? "newer tags are not known" : "no version is known";
    const first = hasVersions(status) ? "" : ` If it has none, its author can ${howToRelease(status)}.`;
    const text = `So ${unknown} here. The next sweep reads its tags, or \`crawl ${address}\` does so now.${first}`;
    return { kind: "never-crawled", heading: "Its repository has not been crawled yet", text };
  }
  if (hasVersions(status)) return undefined;
  const heading =
    status.versions.length > 0
      ? "None of its tags is a version"
      : `Its repository has no ${status.kind === "provider" ? "releases" : "tags"}`;
  return { kind: "no-tags", heading, text: `Its author can ${howToRelease(status)}. The next crawl lists it.` };
}

const OPERATOR_DECIDES = "Only the operator of this registry can change that.";

const REMEDIES: Partial<Record<VersionStatus["state"], string>> = {
  waiting: "Its author need do nothing.",
  pending: "Its author can ask a reviewer of the namespace to look at it.",
  rejected: "A reviewer can still approve it, or its author can release a new version.",
  withdrawn:
    "Its author can put right what the reason names and ask the operator to list it again, or release a new version.",
  deleted: "Its number is never given to other content, so its author must release a new version.",
  blacklisted: OPERATOR_DECIDES,
  denied: OPERATOR_DECIDES,
  invalid: "The operator must correct its entry in the package's file.",
};

/** What can be done about a version in this state, whatever its package. */
export const remedyOfState = (state: VersionStatus["state"]): string | undefined => REMEDIES[state];

/** What can be done about a tag that is not listed, besides what its reason says. */
export function remedyFor(status: PackageStatus, { state }: VersionStatus): string | undefined {
  if (state === "ignored") return `To have that code listed, its author can ${howToRelease(status)}.`;
  if (state !== "refused") return remedyOfState(state);
  return `Its author can ${status.kind === "provider" ? "correct the release" : "move the tag to a corrected commit"}, or release a new version.`;
}

/** The authors' forms know only public packages on the default host. */
export function hasAuthors(
  { uploaded, upstream, repository_host }: PackageStatus,
  isPrivate: boolean | undefined,
): boolean {
  return !(isPrivate || uploaded || upstream || repository_host);
}

/** The ways to have a package crawled now. */
export function crawlSteps(status: PackageStatus, isPrivate: boolean | undefined): NextStep[] {
  if (status.uploaded || status.upstream) return [];
  const crawl: NextStep = { to: "crawl", address: status.address };
  const name = hasAuthors(status, isPrivate) && !status.repository_state && repositoryNameOf(status.repository);
  // A submission reaches only the package that the repository's name gives.
  const named = name && addressOfRepository(name);
  if (!named || formatAddress(named) !== status.address) return [crawl];
  return [crawl, { to: "resubmit", repository: formatRepository(name) }];
}

export function keySteps(status: PackageStatus, isPrivate: boolean | undefined): NextStep[] {
  const [namespace = "", provider] = status.address.split("/");
  return status.kind === "provider" && hasAuthors(status, isPrivate) ? [{ to: "keys", namespace, provider }] : [];
}

/** The steps that a tag's reason and remedy name. */
export function stepsFor(
  status: PackageStatus,
  { state, code }: VersionStatus,
  isPrivate: boolean | undefined,
): NextStep[] {
  if (state === "listed") return [];
  if (isKeyRefusal(code)) return keySteps(status, isPrivate);
  if (state === "refused" || state === "waiting" || state === "ignored") return crawlSteps(status, isPrivate);
  return [{ to: "manage", address: status.address }];
}
