import { attemptDocs, isDue, storedDocs } from "../../registry/docs/attempt-docs.ts";
import { latestVersionOf } from "../../registry/docs/docs-problems.ts";
import { keptSourceOf, NO_LONGER_STORED, storeKeptDocs } from "../../registry/docs/kept-docs.ts";
import { storeDocs, storeDocsIn } from "../../registry/docs/read-source.ts";
import { type Address, addressOf } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { tagOf } from "../../registry/domain/monorepo.ts";
import { isDeleted, isUploaded } from "../../registry/domain/package-entry.ts";
import type { PackageFile } from "../../registry/domain/package-file.ts";
import { distinctVersions } from "../../registry/domain/version.ts";
import { type DocsKey, type DocsRecord, type DocsRequest, THE_CRAWL } from "../../registry/ports/docs-store.ts";
import type { Partition } from "../../registry/ports/partition.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { originOf } from "../locate.ts";
import { filesFromGit } from "../modules/commit-files.ts";
import type { Run } from "../run.ts";
import { ConnectionLost, isFailure, SourceError } from "../sources/errors.ts";
import { openSessions, spentBy } from "../sources/session.ts";
import { deadlineOf, type Sources } from "../sources/source.ts";

export type DocsSources = Pick<Partition, "ports" | "docs" | "index"> & Partial<Pick<Partition, "fetchesLatestDocs">>;

interface Reading extends Pick<Run, "sources" | "sessions"> {
  address: Address;
  version: string;
  file: PackageFile | undefined;
  /** Whether only a reader wants it, so that it may cost the crawl nothing. */
  isForReader: boolean;
}

async function readDocs(partition: DocsSources, reading: Reading, signal: AbortSignal): Promise<string> {
  const { address, version, file, isForReader, ...hosts } = reading;
  const { blobs, isPrivate } = partition.ports;
  const entry = distinctVersions(file?.versions ?? []).get(version);
  if (!file || !entry) throw new RegistryError("not-found", "The version is no longer in the package's file.");
  if (isDeleted(entry)) throw new RegistryError("not-found", "The version was deleted.");
  const kept = await storeKeptDocs(blobs, address, entry, signal);
  if (kept) return kept;
  if (isUploaded(entry)) throw new RegistryError("not-found", NO_LONGER_STORED);
  const origin = originOf({ ...hosts, settings: await (await partition.index()).settings() }, address, file);
  if (!origin) throw new RegistryError("not-found", "Its repository is on a host that is not crawled.");
  if (file.replaced_by) throw new RegistryError("conflict", "The repository's name now belongs to another repository.");

  const client = origin.session.source.connect(origin.session, signal);
  const isProvider = "targets" in entry;
  const { commit, directory } = isProvider ? {} : entry;
  const ref =
    commit ??
    (isProvider ? (client.releases?.assetAt?.(entry.shasums_url)?.tag ?? entry.tag ?? `v${version}`) : tagOf(entry));
  // Without the token: that spends none of the quota that listing needs, and can publish no private text.
  const anonymously = !isPrivate;
  // A private archive or a scarce one comes from the host's API, and git is outside the limits of that.
  if (!client.archive || (isForReader && (isPrivate || client.hasScarceArchives))) {
    const options = { anonymously: anonymously && client.archive !== undefined };
    const files = filesFromGit(partition.ports, client.git, origin.name, { commit, tag: ref, directory }, options);
    return storeDocsIn(blobs, address, files, { ref, signal });
  }
  const store = (archive: ReadableStream<Uint8Array>): Promise<string> =>
    storeDocs(blobs, address, { archive, ref, directory, signal });
  return client.archive(origin.name, commit ?? `refs/tags/${encodeURIComponent(ref)}`, store, { anonymously });
}

/** A reader is told of a host's limit, and holds up no other while it lasts. */
async function giveUpAtLimit(reason: string | undefined): Promise<void> {
  if (reason) throw new SourceError("rate-limited", "The code host asks for fewer requests.");
}

/** A firewall may accept a connection, and then hang up or stay silent. */
const gotNoAnswer = (error: unknown, bytes: number): boolean =>
  bytes === 0 && (error instanceof ConnectionLost || isFailure(error, "timeout"));

/**
 * Fetches one version's docs and records how that went. Returns nothing if they are stored, or not due for another
 * try. Only a reader's request has those of an earlier format read again. Throws only when stopped or when the host
 * is out of reach, which says nothing about the package.
 */
export async function fetchDocs(
  partition: DocsSources,
  sources: Sources,
  { visitor, ...key }: DocsKey & Partial<DocsRequest>,
  signal: AbortSignal,
): Promise<DocsRecord | undefined> {
  const { docs, ports } = partition;
  const { clock, blobs, tree } = ports;
  const [address, earlier] = [addressOf(key.address), await docs.get(key)];
  const stored = await storedDocs(blobs, earlier);
  if (stored && !visitor) return undefined;
  if (!address || !isDue(earlier, stored, undefined, clock.now())) return void (await docs.dropRequest(key));

  const isForReader =
    visitor !== undefined &&
    !(partition.fetchesLatestDocs && key.version === (await latestVersionOf(tree, key.address)));
  const sessions = openSessions(sources, signal, {
    readsPrivate: ports.isPrivate,
    onLimit: visitor ? giveUpAtLimit : undefined,
  });
  const file = readPackage(tree, address);
  // An invalid file fails the attempt, where its error is recorded.
  const entry = distinctVersions((await file.catch(() => undefined))?.versions ?? []).get(key.version);
  return attemptDocs(partition, {
    key,
    earlier,
    kept: entry && keptSourceOf(entry),
    sparesHealth: isForReader,
    signal,
    milliseconds: Math.max(...sources.map((source) => deadlineOf(source, "docs"))),
    async read(stop) {
      const reading = { sources, sessions, address, version: key.version, file: await file, isForReader };
      // Before the outcome is recorded, so that a reader who sees that is already charged.
      return readDocs(partition, reading, stop)
        .catch((error: unknown) => {
          if (!visitor || !gotNoAnswer(error, spentBy(sessions).bytes)) throw error;
          // Other packages' pages show this message, so it names no repository.
          throw new SourceError("unreachable", "The code host does not answer.");
        })
        .finally(() => docs.spend(visitor ?? THE_CRAWL, spentBy(sessions).bytes, clock.now()));
    },
    bytes: () => spentBy(sessions).bytes,
    isOutage: (error) => isFailure(error, "unreachable") || (visitor !== undefined && isFailure(error, "rate-limited")),
  });
}
