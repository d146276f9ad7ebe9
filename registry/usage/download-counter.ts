import { chunk, clamp } from "es-toolkit";
import type { Partitions } from "../auth/partitions.ts";
import type { Principal } from "../domain/access/grants.ts";
import type { Name } from "../domain/address.ts";
import { DAY, isoDate, MINUTE, SECOND, sleep } from "../domain/time.ts";
import type { Download } from "../http/request-notes.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { CountedPackage, DownloadCount } from "../ports/download-store.ts";
import type { Partition } from "../ports/partition.ts";

/** Bounds memory while the state cannot be written. Stated in docs/operating/usage.md. */
export const MOST_UNSAVED = 50_000;
/** Requests are answered between two batches. */
export const COUNTS_PER_BATCH = 5000;
/** A server rests this many times as long as its last save took, so that a busy one writes each count less often. */
const REST_PER_WORK = 100;
const LONGEST_REST = 30 * SECOND;

/** Why a download's figures are private, if they are. */
type Secrecy = "" | "package" | "namespace";

interface Tally {
  downloads: number;
  lastAt: number;
}

interface Unsaved {
  count: DownloadCount;
  isPrivate: boolean;
  /** Takes the count out of memory, and leaves what was counted since. */
  release(): void;
}

const namespaceIn = (address: string): Name => address.slice(0, address.indexOf("/")) as Name;

/** A token's old and new secrets are one caller. */
function callerOf(principal: Principal | undefined): string {
  return principal?.token ? `token:${principal.token.name}` : (principal?.actor ?? "");
}

/** Counts downloads in memory and saves them in batches, so that no answer waits for a write or fails with one. */
export class DownloadCounter {
  /** By the day's number, and then by `DOWNLOAD[ SECRECY CALLER]`. */
  readonly #days = new Map<number, Map<string, Tally>>();
  #size = 0;
  #dropped = 0;
  #savingUntil = 0;
  #dueAt = 0;

  constructor(
    private readonly partitions: Partitions,
    private readonly isOn: boolean,
  ) {}

  get hasUnsaved(): boolean {
    return this.#size > 0;
  }

  add(download: Download, principal?: Principal, partition?: Partition): void {
    if (!this.isOn) return;
    const secrecy = partition?.ports.isPrivate ? this.#secrecyOf(download) : "";
    const key = principal || secrecy ? `${download} ${secrecy} ${callerOf(principal)}` : download;
    const now = this.partitions.public.ports.clock.now();
    const day = Math.floor(now / DAY);
    const tallies = this.#days.get(day);
    const tally = tallies?.get(key);
    if (tally) {
      tally.downloads++;
      tally.lastAt = now;
    } else if (this.#size < MOST_UNSAVED) {
      this.#days.set(day, (tallies ?? new Map()).set(key, { downloads: 1, lastAt: now }));
      this.#size++;
    } else this.#dropped++;
  }

  /** What a failure leaves unsaved is kept for the next time. */
  async save(): Promise<void> {
    // A Worker's request cannot wait for another's promise, and may be ended before it has finished.
    while (Date.now() < this.#savingUntil) await sleep(20);
    if (this.#size === 0) return;
    this.#savingUntil = Date.now() + 2 * MINUTE;
    try {
      const unsaved = this.#unsaved((await this.partitions.privacy.read()).namespaces);
      const results = await Promise.allSettled([this.#saveIn(false, unsaved), this.#saveIn(true, unsaved)]);
      for (const result of results) if (result.status === "rejected") throw result.reason;
    } finally {
      this.#savingUntil = 0;
    }
    if (this.#dropped === 0) return;
    const message = `${this.#dropped} downloads were not counted, since earlier counts could not be saved in time.`;
    this.partitions.public.ports.log.warn(message, { dropped: this.#dropped });
    this.#dropped = 0;
  }

  unsavedOf({ host, address }: CountedPackage, { ports }: Partition): DownloadCount[] {
    return this.#unsaved(new Set(this.partitions.privacy.knownNamespaces), `${host} ${address} `)
      .filter(({ isPrivate }) => isPrivate === (ports.isPrivate === true))
      .map(({ count }) => count);
  }

  readonly job: BackgroundJob = {
    failure: "The download counts could not be saved",
    restAfterFailure: 5 * SECOND,
    step: async () => {
      const start = performance.now();
      if (this.#size >= (start < this.#dueAt ? MOST_UNSAVED / 2 : 1)) {
        await this.save();
        const end = performance.now();
        this.#dueAt = end + clamp(REST_PER_WORK * (end - start), SECOND, LONGEST_REST);
      }
      return SECOND / 4;
    },
  };

  #secrecyOf(download: Download): Secrecy {
    const [host, address = ""] = download.split(" ");
    if (host) return "";
    return this.partitions.privacy.knownNamespaces.includes(namespaceIn(address)) ? "namespace" : "package";
  }

  /** The partition is chosen only now, since the namespace may have moved after the download. */
  #unsaved(privateNamespaces: ReadonlySet<Name>, prefix = ""): Unsaved[] {
    const unsaved: Unsaved[] = [];
    for (const [number, tallies] of this.#days) {
      const day = isoDate(number * DAY);
      // In the table's order, a batch touches few of its pages.
      for (const key of [...tallies.keys()].filter((one) => one.startsWith(prefix)).sort()) {
        const tally = tallies.get(key) as Tally;
        const [host = "", address = "", version = "", secrecy, ...caller] = key.split(" ");
        const count = {
          day,
          host,
          address,
          version,
          caller: caller.join(" "),
          downloads: tally.downloads,
          lastAt: tally.lastAt,
        };
        const isPrivate = secrecy === "package" || (!host && privateNamespaces.has(namespaceIn(address)));
        const release = (): void => {
          tally.downloads -= count.downloads;
          if (tally.downloads <= 0 && tallies.delete(key)) this.#size--;
          if (tallies.size === 0 && this.#days.get(number) === tallies) this.#days.delete(number);
        };
        unsaved.push({ count, isPrivate, release });
      }
    }
    return unsaved;
  }

  async #saveIn(isPrivate: boolean, unsaved: readonly Unsaved[]): Promise<void> {
    const batches = chunk(
      unsaved.filter((one) => one.isPrivate === isPrivate),
      COUNTS_PER_BATCH,
    );
    for (const [position, batch] of batches.entries()) {
      if (position > 0) await sleep(0);
      const { ports } = isPrivate ? await this.partitions.requirePrivate() : this.partitions.public;
      await ports.downloads.add(batch.map(({ count }) => count));
      for (const { release } of batch) release();
    }
  }
}
