import { mapAsync } from "es-toolkit";
import type { Address } from "../domain/address.ts";
import { within } from "../domain/deadline.ts";
import { RegistryError } from "../domain/errors.ts";
import type { PackageEdit } from "../domain/package-edit.ts";
import type { Approval } from "../domain/package-schema.ts";
import { SECOND } from "../domain/time.ts";
import { AT_ONCE } from "../tree/logged-change.ts";
import { waitingIn } from "./holding.ts";
import type { Mirror } from "./mirror.ts";
import { accessTo } from "./mirror-access.ts";
import { storedPackages } from "./mirror-status.ts";
import { passedOnIn } from "./passed-on.ts";
import { pullModule } from "./pull-module.ts";
import { pullRelease } from "./pull-provider.ts";
import type { Upstream } from "./upstream.ts";
import { readMirroredJson, storedVersionsIn } from "./upstream-tree.ts";

/** Well within what one call may take. */
const FETCH_WAIT = 20 * SECOND;
/** Stated in docs/reference/limits.md. A Worker's invocation may make 10,000 subrequests. */
const MOST_FILES_READ = 5000;

/** The packages that have a version waiting. `isAll` is false if there were too many to look at. */
export async function packagesWaiting(mirror: Mirror): Promise<{ found: [Upstream, Address][]; isAll: boolean }> {
  const all: [Upstream, Address][] = [];
  const upstreams = (await mirror.upstreams(0)).toSorted((a, b) => Number(b.needsApproval) - Number(a.needsApproval));
  for (const upstream of upstreams) for (const address of await storedPackages(upstream)) all.push([upstream, address]);
  const waits = await mapAsync(
    all.slice(0, MOST_FILES_READ),
    // A file that has become invalid is named by `list`.
    async ([{ store }, address]) =>
      waitingIn((await readMirroredJson(store, address).catch(() => undefined)) ?? {}) > 0,
    { concurrency: AT_ONCE },
  );
  return { found: all.filter((_, position) => waits[position]), isAll: all.length <= MOST_FILES_READ };
}

/** Fetches a version that nobody has asked for yet, so that the decision is about content that can no longer change. */
export async function fetchForReview(
  mirror: Mirror,
  stored: Upstream,
  address: Address,
  { version, actor }: { version: string; actor: string },
): Promise<void> {
  if (storedVersionsIn((await readMirroredJson(stored.store, address)) ?? {}).includes(version)) return;
  const [name, { host }] = [stored.nameOf(address, version), stored];
  if (!stored.needsApproval)
    throw new RegistryError("conflict", `${name} is not stored here, and ${host} needs no approval.`);
  if (!stored.isConfigured) {
    const remedy = `Import a bundle with it, or decide with --registry on a server that has --upstream ${host}.`;
    throw new RegistryError("not-found", `${name} is not stored here. ${remedy}`);
  }
  await mirror.recordTokens();
  const isPrivateNamespace = await mirror.settings.isPrivate(address.namespace);
  const access = await accessTo(stored, address, { mayRead: true, isPrivateNamespace });
  const upstream = access.upstream.usedBy({ actor, isReviewer: true });
  const pulling =
    address.kind === "provider" ? pullRelease(upstream, address, version) : pullModule(upstream, address, version);
  mirror.settings.waitUntil?.(pulling.catch(() => undefined));
  if ((await within<unknown>(FETCH_WAIT, pulling)) === undefined)
    throw new RegistryError("conflict", `${name} is still being fetched. Try again in a moment.`);
}

/** Decides about a module's version that is passed on, and so has no entry. Returns false for any other. */
export function reviewPassedOn(
  edit: PackageEdit,
  version: string,
  approval: Approval,
  isDue: (current: { approval?: Approval }) => boolean,
): boolean {
  const all = passedOnIn(edit.json);
  const record = all[version];
  if (!record || storedVersionsIn(edit.json, { passedOn: false }).includes(version)) return false;
  if (!isDue(record)) return true;
  edit.json.passed_on = { ...all, [version]: { ...record, approval } };
  edit.record({ action: `version-${approval.state}`, version, detail: approval.reason });
  return true;
}
