import { attemptDocs } from "../../registry/docs/attempt-docs.ts";
import { storeKeptDocs } from "../../registry/docs/kept-docs.ts";
import { storeDocs } from "../../registry/docs/read-source.ts";
import { wholeManifest } from "../../registry/docs/stored-docs.ts";
import { type Address, addressOf } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { tagOf } from "../../registry/domain/monorepo.ts";
import { isDeleted, isUploaded } from "../../registry/domain/package-entry.ts";
import { distinctVersions } from "../../registry/domain/version.ts";
import type { DocsKey, DocsRecord } from "../../registry/ports/docs-store.ts";
import type { Partition } from "../../registry/ports/partition.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { originOf } from "../locate.ts";
import { archiveFromGit } from "../modules/commit-files.ts";
import type { Run } from "../run.ts";
import { isFailure } from "../sources/errors.ts";
import { openSessions, spentBy } from "../sources/session.ts";
import { deadlineOf, type Sources } from "../sources/source.ts";

export type DocsSources = Pick<Partition, "ports" | "docs" | "index">;

async function readDocs(
  partition: DocsSources,
  hosts: Pick<Run, "sources" | "sessions">,
  address: Address,
  version: string,
  signal: AbortSignal,
): Promise<string> {
  const { tree, blobs } = partition.ports;
  const file = await readPackage(tree, address);
  const entry = distinctVersions(file?.versions ?? []).get(version);
  if (!file || !entry) throw new RegistryError("not-found", "The version is no longer in the package's file.");
  if (isDeleted(entry)) throw new RegistryError("not-found", "The version was deleted.");
  const isProvider = "targets" in entry;
  const kept = isProvider ? undefined : await storeKeptDocs(blobs, address, entry, signal);
  if (kept) return kept;
  if (isUploaded(entry)) throw new RegistryError("not-found", "This version was uploaded without its docs.");
  const origin = originOf({ ...hosts, settings: await (await partition.index()).settings() }, address, file);
  if (!origin) throw new RegistryError("not-found", "Its repository is on a host that is not crawled.");
  if (file.replaced_by) throw new RegistryError("conflict", "The repository's name now belongs to another repository.");

  const client = origin.session.source.connect(origin.session, signal);
  const commit = isProvider ? undefined : entry.commit;
  const ref =
    commit ??
    (isProvider ? (client.releases?.assetAt?.(entry.shasums_url)?.tag ?? entry.tag ?? `v${version}`) : tagOf(entry));
  const target = commit ?? `refs/tags/${encodeURIComponent(ref)}`;
  const store = (archive: ReadableStream<Uint8Array>): Promise<string> =>
    storeDocs(blobs, address, { archive, ref, directory: isProvider ? undefined : entry.directory, signal });
  if (!client.archive) return archiveFromGit(partition.ports, client.git, origin.name, { commit, tag: ref }, store);
  // Without the token: that spends none of the quota that listing needs, and can publish no private text.
  return client.archive(origin.name, target, store, { anonymously: !partition.ports.isPrivate });
}

/**
 * Fetches one version's docs and records how that went. Returns nothing if they are stored, or not due for another
 * try. Throws only when stopped or when its host cannot be reached, which says nothing about the package.
 */
export async function fetchDocs(
  partition: DocsSources,
  sources: Sources,
  key: DocsKey,
  signal: AbortSignal,
): Promise<DocsRecord | undefined> {
  const { clock, blobs } = partition.ports;
  const [address, earlier] = [addressOf(key.address), await partition.docs.get(key)];
  const isDue = (earlier?.retryAt ?? 0) <= clock.now() && !(await wholeManifest(blobs, earlier?.manifest));
  if (!address || !isDue) return void (await partition.docs.dropRequest(key));
  const sessions = openSessions(sources, signal, { readsPrivate: partition.ports.isPrivate });
  return attemptDocs(partition, {
    key,
    earlier,
    signal,
    milliseconds: Math.max(...sources.map((source) => deadlineOf(source, "docs"))),
    read: (stop) => readDocs(partition, { sources, sessions }, address, key.version, stop),
    bytes: () => spentBy(sessions).bytes,
    isOutage: (error) => isFailure(error, "unreachable"),
  });
}
