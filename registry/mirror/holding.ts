import { AWAITS_APPROVAL, type Unlisted } from "../catalog/version-state.ts";
import type { PackageEdit } from "../domain/package-edit.ts";
import { lacksApproval } from "../domain/package-entry.ts";
import type { Approval } from "../domain/package-schema.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import { PullRefused } from "./refusals.ts";

// An upstream that needs approval may list thousands of versions. Only those that are stored here wait: the newest,
// those that a reviewer or a bundle brought, and a few that clients asked for by number.

/** Stated in docs/reference/limits.md. */
export const MOST_WAITING = 5;

export const NOT_APPROVED: Unlisted = {
  kind: "pending",
  reason: `${AWAITS_APPROVAL} Ask a reviewer for the version that you need.`,
};

type Recorded = { approval?: Approval; withdrawn?: unknown } | null;

/** How many versions wait in a package's file, valid or not. */
export function waitingIn({ versions, passed_on }: Record<string, unknown>): number {
  const records: Recorded[] = [...(Array.isArray(versions) ? versions : []), ...Object.values(passed_on ?? {})];
  return records.filter((record) => record?.approval?.state === "pending" && !record.withdrawn).length;
}

export function hasRoomToWait({ mostWaiting = Infinity }: UpstreamStore, file: Record<string, unknown> = {}): boolean {
  return waitingIn(file) < mostWaiting;
}

/** For an edit that has made one more version wait. Requests that come together all saw room before it. */
export function requireRoomToWait(edit: PackageEdit, store: UpstreamStore, subject: string, version?: string): void {
  if (waitingIn(edit.json) > (store.mostWaiting ?? Infinity))
    throw new PullRefused({ subject, version, cause: "approval", reason: NOT_APPROVED.reason });
}

/**
 * Has the version that an edit added wait, if its upstream needs approval. One that was passed on before has been in
 * use or under review, and keeps that standing if its archive `isPulled` from the same source.
 */
export function holdAdded(edit: PackageEdit, store: UpstreamStore, time: string, isPulled: boolean): void {
  const added = edit.changes.find(({ action }) => action === "version-added");
  if (!added?.version) return;
  const passedOn = (edit.json.passed_on as Record<string, Recorded> | undefined)?.[added.version];
  const { approval } = passedOn ?? {};
  const isUnapproved = lacksApproval(passedOn);
  if (store.mostWaiting !== undefined && !(passedOn && isPulled) && !isUnapproved) edit.holdAdded(time);
  else if (approval) edit.amendVersion(added.version, { approval });
  if (isUnapproved) edit.changes.splice(edit.changes.indexOf(added), 1);
  delete passedOn?.approval;
}
