import { delay } from "es-toolkit";
import { type Address, formatAddress } from "../domain/address.ts";
import { noteForReader } from "../domain/deadline.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptHash } from "../domain/kept-files.ts";
import { isUploaded } from "../domain/package-entry.ts";
import type { ModuleVersion } from "../domain/package-schema.ts";
import { MINUTE } from "../domain/time.ts";
import { distinctVersions } from "../domain/version.ts";
import type { Partition } from "../ports/partition.ts";
import { attemptDocs } from "./attempt-docs.ts";
import { storeKeptDocs } from "./kept-docs.ts";
import type { DocsManifest } from "./model.ts";
import { wholeManifest } from "./stored-docs.ts";

const READER_WAITS = MINUTE;
const LOOK_EVERY = 100;

export type FoundDocs =
  | { state: "stored"; manifest: DocsManifest }
  | { state: "failed"; manifest?: undefined; problem: string; retryAt?: number }
  /** An `uploaded` provider has no source. `waiting` is fetched in the background, and `absent` only by `crawl --docs`. */
  | { state: "uploaded" | "waiting" | "absent"; manifest?: undefined };

async function keptEntry(partition: Partition, address: Address, version: string): Promise<ModuleVersion | undefined> {
  const module = address.kind === "module" ? await partition.catalog().index.module(address) : undefined;
  const entry = module && distinctVersions(module.versions).get(version);
  return entry?.kept && (await partition.ports.blobs.sizeOf(keptHash(entry.kept))) !== undefined ? entry : undefined;
}

/** The docs of a listed version. A kept archive is read at once, since that asks no other host. The rest are queued. */
export async function findDocs(partition: Partition, address: Address, version: string): Promise<FoundDocs> {
  const { docs, ports } = partition;
  const [key, now] = [{ address: formatAddress(address), version }, ports.clock.now()];
  let record = await docs.get(key);
  let manifest = await wholeManifest(ports.blobs, record?.manifest);
  const release =
    manifest || address.kind === "module" ? undefined : await partition.catalog().index.release(address, version);
  if (release && isUploaded(release.record)) return { state: "uploaded" };
  const isDue = !manifest && (record?.retryAt ?? 0) <= now;
  const entry = isDue ? await keptEntry(partition, address, version) : undefined;
  if (entry) {
    const read = async (signal: AbortSignal): Promise<string> => {
      const hash = await storeKeptDocs(ports.blobs, address, entry, signal);
      if (hash === undefined) throw new RegistryError("not-found", "The version's archive is no longer stored here.");
      return hash;
    };
    record = await attemptDocs(partition, { key, earlier: record, milliseconds: READER_WAITS, read });
    manifest = await wholeManifest(ports.blobs, record.manifest);
  } else if (isDue) await noteForReader(docs.request(key));

  if (manifest) return { state: "stored", manifest };
  if (record?.problem) return { state: "failed", problem: record.problem, retryAt: record.retryAt };
  return { state: partition.docsBudget > 0 || !isDue ? "waiting" : "absent" };
}

export async function waitForDocs(
  partition: Partition,
  address: Address,
  version: string,
  milliseconds: number,
): Promise<FoundDocs> {
  for (let left = milliseconds; ; left -= LOOK_EVERY) {
    const found = await findDocs(partition, address, version);
    if (found.state !== "waiting" || left <= 0) return found;
    await delay(LOOK_EVERY);
  }
}
