import { filterAsync, union } from "es-toolkit";
import { LRUCache } from "lru-cache";
import { attemptDocs, isDue, type StoredDocs, storedDocs } from "../../docs/attempt-docs.ts";
import { limitFor } from "../../docs/docs-budget.ts";
import { type FoundDocs, foundDocs, type MissingDocs, outcomeOf, whileFetching } from "../../docs/find-docs.ts";
import type { PackageDocs } from "../../docs/package-docs.ts";
import { storeDocs, storeDocsIn } from "../../docs/read-source.ts";
import type { Address } from "../../domain/address.ts";
import { messageOf } from "../../domain/errors.ts";
import { HOUR, MINUTE } from "../../domain/time.ts";
import { type Remote, RemoteError } from "../../net/remote.ts";
import type { DocsKey, DocsRecord } from "../../ports/docs-store.ts";
import type { Partition } from "../../ports/partition.ts";
import type { WaitUntil } from "../../ports/runtime.ts";
import type { RepositoryRef } from "../provider-source.ts";
import type { Upstream } from "../upstream.ts";
import { type DocsOrigin, docsKeyOf } from "./docs-keys.ts";
import { readRepository } from "./repository-archive.ts";
import { filesInStored, storedArchive } from "./stored-source.ts";

const ARCHIVE_DEADLINE = MINUTE;
const FETCH_DEADLINE = 3 * MINUTE;
const HOSTS_REMEMBERED = 100;
const NO_ARCHIVE = "They are read from its archive, and that is not stored here.";

/** One package, for one reader. */
export interface DocsReading {
  upstream: Upstream;
  address: Address;
  /** By version. */
  sources: ReadonlyMap<string, RepositoryRef>;
  /** From `docsVisitorOf`. */
  visitor: string;
}

/** What is on record of one version's docs from one origin. */
interface Known {
  key: DocsKey;
  earlier?: DocsRecord;
  stored?: StoredDocs;
  /** Undefined if they are due to be read. */
  settled?: FoundDocs;
}

const none = (reason: string): MissingDocs => ({ state: "none", reason });

const isOutage = (error: unknown): boolean => error instanceof RemoteError && error.failure === "unreachable";

function whyNotFetched(fetched: FoundDocs): string {
  if (fetched.state === "failed") return fetched.problem;
  if (fetched.state === "none") return fetched.reason;
  if (fetched.state === "waiting") return `${fetched.outage} It is being tried again.`;
  if (fetched.state === "stored") return "Its repository has no docs pages.";
  return fetched.state === "limited" ? "No more docs may be fetched for now." : "Fetching docs is turned off here.";
}

/** Reads mirrored packages' docs when a page needs them. It never asks an upstream. */
export class MirroredDocs {
  /** One repository is fetched at a time. A Worker may end the work without a word, so this is a time. */
  #busyUntil = 0;
  /** By code host: until when no page waits for it. */
  readonly #downUntil = new LRUCache<string, number>({ max: HOSTS_REMEMBERED });

  constructor(
    /** The public one. */
    private readonly partition: Partition,
    private readonly runtime: { stopping?: AbortSignal; waitUntil?: WaitUntil },
  ) {}

  of(reading: DocsReading): PackageDocs {
    const find = (version: string): Promise<FoundDocs> => this.#find(reading, version);
    return {
      blobs: reading.upstream.store.permanent,
      find,
      wait: (version, milliseconds) => whileFetching(() => find(version), milliseconds),
      storedVersions: () => this.#storedVersions(reading),
    };
  }

  async #storedVersions(reading: DocsReading): Promise<string[]> {
    const { upstream, address } = reading;
    const from = (origin: DocsOrigin): Promise<string[]> =>
      this.partition.docs.storedVersions(docsKeyOf(upstream.host, address, "", origin).address);
    if (address.kind === "module") return from("archive");
    // Most zips are read only to find no docs.
    const hasPages = async (version: string): Promise<boolean> =>
      Boolean((await this.#known(reading, version, "archive")).stored?.manifest?.pages.length);
    return union(await from("repository"), await filterAsync(await from("archive"), hasPages));
  }

  async #find(reading: DocsReading, version: string): Promise<FoundDocs> {
    if (reading.address.kind === "module") return (await this.#inArchive(reading, version)) ?? none(NO_ARCHIVE);
    const fetched = await this.#inRepository(reading, version);
    if ((fetched.state === "waiting" && !fetched.outage) || fetched.manifest?.pages.length) return fetched;
    const packed = await this.#inArchive(reading, version);
    const manifest = packed?.manifest;
    if (manifest?.pages.length || (manifest?.readme && !fetched.manifest?.readme)) {
      const note = `Only what its zip holds is shown. ${whyNotFetched(fetched)}`;
      const renewal = fetched.state === "waiting" ? fetched : undefined;
      return { state: "stored", manifest: { ...manifest, notes: [note, ...manifest.notes] }, renewal };
    }
    if (fetched.state !== "none") return fetched;
    if (packed && !manifest) return packed;
    return none(`${packed ? "Its zip holds none." : "No zip of it is stored."} ${fetched.reason}`);
  }

  async #known({ upstream, address }: DocsReading, version: string, origin: DocsOrigin): Promise<Known> {
    const [key, now] = [docsKeyOf(upstream.host, address, version, origin), this.partition.ports.clock.now()];
    const earlier = await this.partition.docs.get(key);
    const stored = await storedDocs(upstream.store.permanent, earlier);
    if (earlier && !isDue(earlier, stored, undefined, now))
      return { key, earlier, stored, settled: foundDocs(stored, outcomeOf(earlier, now)) };
    return { key, earlier, stored };
  }

  /** Where `attemptDocs` looks for the docs that were stored before. */
  #storesOf({ store }: Upstream): Pick<Partition, "ports" | "docs"> {
    return { docs: this.partition.docs, ports: { ...this.partition.ports, blobs: store.permanent } };
  }

  /** Undefined if no archive is stored, and none was read before. */
  async #inArchive(reading: DocsReading, version: string): Promise<FoundDocs | undefined> {
    const { upstream, address, sources } = reading;
    const { key, earlier, stored, settled } = await this.#known(reading, version, "archive");
    if (settled) return settled;
    const archive = await storedArchive(upstream, address, version);
    if (!archive) return stored && foundDocs(stored, none(NO_ARCHIVE));
    const ref = sources.get(version)?.ref ?? version;
    const read = (signal: AbortSignal): Promise<string> =>
      storeDocsIn(upstream.store.permanent, address, filesInStored(upstream, archive), { ref, signal });
    await attemptDocs(this.#storesOf(upstream), { key, earlier, milliseconds: ARCHIVE_DEADLINE, read });
    return (await this.#known(reading, version, "archive")).settled;
  }

  async #inRepository(reading: DocsReading, version: string): Promise<FoundDocs> {
    const known = await this.#known(reading, version, "repository");
    const found = known.settled ?? foundDocs(known.stored, await this.#ask(reading, known));
    const source = reading.sources.get(version);
    if (found.state !== "waiting" || !source) return found;
    // Only the host is named, since the fetch that failed may have been a private package's.
    const { host } = new URL(source.repository);
    const isDown = this.partition.ports.clock.now() < (this.#downUntil.get(host) ?? 0);
    return isDown ? { ...found, outage: `${host} could not be reached.` } : found;
  }

  async #ask(reading: DocsReading, known: Known): Promise<MissingDocs> {
    const [{ client, host }, source] = [reading.upstream, reading.sources.get(known.key.version)];
    if (!source) return none(`${host} has not said which repository it is from.`);
    // A repository at the upstream's own address would count against its quota.
    if (!client || new URL(source.repository).origin === new URL(client.url).origin)
      return none("This registry does not fetch from its repository.");
    if (this.partition.docsBudget === 0) return none("Fetching docs is turned off here, with --docs-budget 0.");
    const limit = await limitFor(this.partition, reading.visitor);
    if (limit) return { state: "limited", ...limit };
    // While another fetch runs, the page that waits asks again.
    const now = this.partition.ports.clock.now();
    if (now >= this.#busyUntil) {
      this.#busyUntil = now + FETCH_DEADLINE;
      const fetching = this.#fetch(client.remote, source, reading, known);
      this.runtime.waitUntil?.(fetching);
    }
    return { state: "waiting" };
  }

  /** Never throws. */
  async #fetch(remote: Remote, source: RepositoryRef, reading: DocsReading, { key, earlier }: Known): Promise<void> {
    const [{ upstream, address, visitor }, { stopping: signal }] = [reading, this.runtime];
    const { docs, ports } = this.partition;
    let bytes = 0;
    const count: Transformer<Uint8Array, Uint8Array>["transform"] = (chunk, stream) => {
      bytes += chunk.length;
      stream.enqueue(chunk);
    };
    const read = (stop: AbortSignal): Promise<string> =>
      readRepository(remote, source, (content) => {
        const archive = content.pipeThrough(new TransformStream({ transform: count }));
        return storeDocs(upstream.store.permanent, address, { archive, ref: source.ref, signal: stop });
      }).finally(() => docs.spend(visitor, bytes, ports.clock.now()));
    const { host } = new URL(source.repository);
    try {
      const attempt = { key, earlier, signal, milliseconds: FETCH_DEADLINE, read, isOutage };
      await attemptDocs(this.#storesOf(upstream), attempt);
      this.#downUntil.delete(host);
    } catch (error) {
      if (isOutage(error)) this.#downUntil.set(host, ports.clock.now() + HOUR);
      if (!signal?.aborted) ports.log.warn(`${upstream.nameOf(address, key.version)}: no docs. ${messageOf(error)}`);
    } finally {
      this.#busyUntil = 0;
    }
  }
}
