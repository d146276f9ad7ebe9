import { filterAsync, union } from "es-toolkit";
import { attemptDocs, isDue, isUnderWay, problemOf, storedDocs } from "../../docs/attempt-docs.ts";
import { limitFor } from "../../docs/docs-budget.ts";
import type { FoundDocs, MissingDocs } from "../../docs/find-docs.ts";
import type { PackageDocs } from "../../docs/package-docs.ts";
import { storeDocs, storeDocsIn } from "../../docs/read-source.ts";
import type { Address } from "../../domain/address.ts";
import { messageOf } from "../../domain/errors.ts";
import { MINUTE, SECOND, sleep } from "../../domain/time.ts";
import type { Remote } from "../../net/remote.ts";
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
const LOOK_EVERY = SECOND / 2;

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
  /** Undefined if there is nothing to show until they are read. */
  found?: FoundDocs;
  isDue: boolean;
}

const none = (reason: string): MissingDocs => ({ state: "none", reason });

function whyNotFetched(fetched: FoundDocs): string {
  if (fetched.state === "failed") return fetched.problem;
  if (fetched.state === "none") return fetched.reason;
  if (fetched.state === "stored") return "Its repository has no docs pages.";
  return fetched.state === "limited" ? "No more docs may be fetched for now." : "Fetching docs is turned off here.";
}

/** Reads mirrored packages' docs when a page needs them. It never asks an upstream. */
export class MirroredDocs {
  /** One repository is fetched at a time. A Worker may end the work without a word, so this is a time. */
  #busyUntil = 0;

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
      async wait(version, milliseconds) {
        for (let left = milliseconds; ; left -= LOOK_EVERY) {
          const found = await find(version);
          if ((found.state === "stored" ? found.renewal : found)?.state !== "waiting" || left <= 0) return found;
          await sleep(Math.min(LOOK_EVERY, left));
        }
      },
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
      Boolean((await this.#known(reading, version, "archive")).found?.manifest?.pages.length);
    return union(await from("repository"), await filterAsync(await from("archive"), hasPages));
  }

  async #find(reading: DocsReading, version: string): Promise<FoundDocs> {
    if (reading.address.kind === "module") {
      const lack = "They are read from its archive, and that is not stored here.";
      return (await this.#inArchive(reading, version)) ?? none(lack);
    }
    const fetched = await this.#inRepository(reading, version);
    if (fetched.state === "waiting" || fetched.manifest?.pages.length) return fetched;
    const packed = await this.#inArchive(reading, version);
    const manifest = packed?.manifest;
    if (manifest?.pages.length || (manifest?.readme && !fetched.manifest?.readme)) {
      const note = `Only what its zip holds is shown. ${whyNotFetched(fetched)}`;
      return { state: "stored", manifest: { ...manifest, notes: [note, ...manifest.notes] } };
    }
    if (fetched.state !== "none") return fetched;
    if (packed && !manifest) return packed;
    return none(`${packed ? "Its zip holds none." : "No zip of it is stored."} ${fetched.reason}`);
  }

  async #known({ upstream, address }: DocsReading, version: string, origin: DocsOrigin): Promise<Known> {
    const [key, now] = [docsKeyOf(upstream.host, address, version, origin), this.partition.ports.clock.now()];
    const earlier = await this.partition.docs.get(key);
    const stored = await storedDocs(upstream.store.permanent, earlier);
    const known = { key, earlier, isDue: isDue(earlier, stored, undefined, now) };
    let missing: MissingDocs | undefined;
    if (earlier && !known.isDue && !stored?.isCurrent) {
      const failed = { state: "failed", problem: problemOf(earlier), retryAt: earlier.retryAt } as const;
      missing = isUnderWay(earlier, now) ? { state: "waiting" } : failed;
    }
    return { ...known, found: stored ? { state: "stored", manifest: stored.manifest, renewal: missing } : missing };
  }

  /** Where `attemptDocs` looks for the docs that were stored before. */
  #storesOf({ store }: Upstream): Pick<Partition, "ports" | "docs"> {
    return { docs: this.partition.docs, ports: { ...this.partition.ports, blobs: store.permanent } };
  }

  /** Undefined if no archive is stored, and none was read before. */
  async #inArchive(reading: DocsReading, version: string): Promise<FoundDocs | undefined> {
    const { upstream, address, sources } = reading;
    const { key, earlier, found, isDue } = await this.#known(reading, version, "archive");
    const stored = isDue && (await storedArchive(upstream, address, version));
    if (!stored) return found;
    const ref = sources.get(version)?.ref ?? version;
    const read = (signal: AbortSignal): Promise<string> =>
      storeDocsIn(upstream.store.permanent, address, filesInStored(upstream, stored), { ref, signal });
    await attemptDocs(this.#storesOf(upstream), { key, earlier, milliseconds: ARCHIVE_DEADLINE, read });
    return (await this.#known(reading, version, "archive")).found;
  }

  async #inRepository(reading: DocsReading, version: string): Promise<FoundDocs> {
    const known = await this.#known(reading, version, "repository");
    if (known.found && !known.isDue) return known.found;
    const missing = await this.#ask(reading, known);
    return known.found?.state === "stored" ? { ...known.found, renewal: missing } : missing;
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
    try {
      await attemptDocs(this.#storesOf(upstream), { key, earlier, signal, milliseconds: FETCH_DEADLINE, read });
    } catch (error) {
      if (!signal?.aborted) ports.log.warn(`${upstream.nameOf(address, key.version)}: no docs. ${messageOf(error)}`);
    } finally {
      this.#busyUntil = 0;
    }
  }
}
