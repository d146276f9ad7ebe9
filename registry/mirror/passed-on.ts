import * as z from "zod";
import type { ModuleAddress } from "../domain/address.ts";
import { OBJECT_ID } from "../domain/git/objects.ts";
import { atCommit } from "../domain/modules/module-location.ts";
import { approvalSchema } from "../domain/package-schema.ts";
import { Refusal } from "../domain/refusal.ts";
import { isoTime } from "../domain/time.ts";
import { commitAt } from "../net/module-sources.ts";
import type { RegistryClient } from "../net/registry-client.ts";
import type { Upstream } from "./upstream.ts";
import { editMirroredPackage, PULL_ACTOR, readMirroredJson } from "./upstream-tree.ts";

// A module that cannot be kept is passed on: clients are sent to its source. What can be kept is its address.

/** Addresses that make a client use its own means and credentials. A local path is never passed on. */
const CLIENT_ONLY = [
  /^((git|hg|s3|gcs|https?)::)?(https?|ssh|git|oci):\/\//,
  /^(git::)?\w[\w.-]*@[\w.-]+:/,
  /^(github\.com|bitbucket\.org)\//,
  /^((s3|gcs)::)?\w[\w.-]*\.(amazonaws|googleapis)\.com\//,
];
/** Any other may be a secret, or a signature that expires. */
const LASTING_PARAMETERS = ["ref", "rev", "depth", "archive", "checksum", "tag", "digest", "version", "region"];

const passedOn = z.object({
  location: z.string(),
  commit: z.string().regex(OBJECT_ID).optional(),
  approval: approvalSchema.optional(),
});
const passedOnSchema = z.record(z.string(), passedOn).catch({});

export type PassedOn = z.infer<typeof passedOn>;

/** By version. */
export async function readPassedOn({ store }: Upstream, address: ModuleAddress): Promise<Record<string, PassedOn>> {
  return passedOnIn(await readMirroredJson(store, address));
}

export function passedOnIn(json: Record<string, unknown> | undefined): Record<string, PassedOn> {
  return passedOnSchema.parse(json?.passed_on);
}

/** Whether an address holds no secret, and works while the upstream is down. */
function isLasting(location: string, { url }: RegistryClient): boolean {
  const names = [...new URLSearchParams(location.split("?")[1]).keys()];
  const hasSecret = /https?:\/\/[^/]*@|\/\/[^/@]*:[^/@]*@/.test(location);
  return !hasSecret && names.every((name) => LASTING_PARAMETERS.includes(name)) && !location.startsWith(`${url}/`);
}

/** The address to send clients to. A git ref is pinned to the commit that it named when it was first passed on. */
export async function passOn(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  location: string,
  why: string,
): Promise<string> {
  if (!CLIENT_ONLY.some((pattern) => pattern.test(location)))
    throw new Refusal("bad-archive", "It is at a kind of address that is neither fetched nor passed on to clients.");
  const { ports, store } = upstream;
  const client = upstream.requireClient(address, version);
  ports.log.warn(`${upstream.nameOf(address, version)} is not kept, since ${why}. Clients fetch it from its source.`);
  const known = (await readPassedOn(upstream, address))[version];
  // What is or was under review stays what the reviewer could fetch.
  if (known?.approval) return atCommit(known.location, known.commit);
  const commit = known?.commit ?? (await commitAt(client.remote, location));
  const mustWait = upstream.needsApproval && !known;
  if (!isLasting(location, client)) {
    if (!mustWait) return atCommit(location, commit);
    throw new Refusal("bad-archive", "It cannot be approved, since neither it nor its address can be kept.");
  }
  if (known?.location === location && known.commit === commit) return atCommit(location, commit);
  let record: PassedOn = { location, commit };
  await editMirroredPackage(ports, store, address, PULL_ACTOR, (edit) => {
    const all = passedOnIn(edit.json);
    const earlier = all[version];
    record = earlier?.approval ? earlier : { location, commit };
    if (mustWait && !earlier) {
      record.approval = { state: "pending", utc_time: isoTime(ports.clock.now()) };
      edit.record({ action: "version-held", version, detail: `Clients fetch it from ${atCommit(location, commit)}` });
    }
    edit.json.passed_on = { ...all, [version]: record };
  });
  return atCommit(record.location, record.commit);
}
