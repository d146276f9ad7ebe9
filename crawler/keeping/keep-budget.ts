import { sum } from "es-toolkit";
import { describeBytes, MIB } from "../../registry/domain/limits.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";
import type { Failure } from "../../registry/ports/crawl-store.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { type KeepOptions, keepSettingsOf } from "../settings.ts";

/** Long histories would otherwise leave no room for the versions that are in use. */
const UNASKED_SHARE = 0.5;

const MEANWHILE = "Until then, a version without a copy installs only while its repository has it.";

/** What one run may still store. It is looked at before each version, so the last one can pass it. */
export class KeepBudget {
  #keptBytes = 0;
  /** The sizes of new files, by hash. */
  #unsaved = new Map<string, number>();
  /** The setting, or less on a small disk. Undefined until it is read. */
  #size: number | undefined;

  constructor(
    private readonly ports: Ports,
    private readonly options: KeepOptions,
  ) {}

  /** Whether to keep what the gate downloads. Clients cannot fetch a private package from anywhere else. */
  get keepsUnasked(): boolean {
    if (this.ports.isPrivate) return true;
    return this.#keptBytes + sum([...this.#unsaved.values()]) < UNASKED_SHARE * (this.#size ?? 0);
  }

  /** Call it before a visit. */
  async open(): Promise<void> {
    if (this.#size === undefined && this.#applies) await this.#read();
  }

  /** The same store, which counts each new file against the budget. */
  counting(blobs: Blobs): Blobs {
    const stage: Blobs["stage"] = async (content) => {
      const staged = await blobs.stage(content);
      const keep = async (): Promise<void> => {
        const isNew = (await blobs.sizeOf(staged.sha256)) === undefined;
        await staged.keep();
        if (isNew) this.#unsaved.set(staged.sha256, staged.size);
      };
      return { ...staged, keep };
    };
    return { ...blobs, stage };
  }

  async save(): Promise<void> {
    const kept = this.#unsaved;
    if (kept.size === 0) return;
    this.#keptBytes += sum([...kept.values()]);
    this.#unsaved = new Map();
    await this.ports.keepStore.addUsage({ kept }, this.ports.clock.now());
    if (!this.keepsUnasked) await this.review();
  }

  /** Returns whether a wish may be fetched now. The registry's health shows why not. */
  async review(): Promise<boolean> {
    const { crawlStore, clock, log } = this.ports;
    const spent = this.#applies ? await this.#read() : undefined;
    if (!spent) await crawlStore.clearProblem("keep");
    else if (await crawlStore.reportProblem({ task: "keep", ...spent, since: clock.now() })) log.warn(spent.problem);
    return !spent;
  }

  get #applies(): boolean {
    return !this.ports.isPrivate && this.options.keepArchives !== false;
  }

  /** Returns what is spent, if anything is. */
  async #read(): Promise<Failure | undefined> {
    const { keepStore, blobs, clock } = this.ports;
    const { keepSize, keepBudget } = keepSettingsOf(this.options);
    const { keptBytes, fetchedBytes } = await keepStore.usage(clock.now());
    const room = (await blobs.room?.()) ?? Infinity;
    [this.#keptBytes, this.#size] = [keptBytes, Math.min(keepSize, keptBytes + room)];
    if (keptBytes >= keepSize) {
      const problem = `The disk budget of ${describeBytes(keepSize)} for kept copies is spent. Raise --keep-size.`;
      return { cause: "disk-budget", problem: `${problem} ${MEANWHILE}` };
    }
    if (room <= 0) {
      return { cause: "disk-full", problem: `The state folder's disk is nearly full. Make room on it. ${MEANWHILE}` };
    }
    if (fetchedBytes < keepBudget * MIB) return undefined;
    const problem = `Today's budget of ${keepBudget} MiB for fetching copies is spent. Raise --keep-budget, or wait for midnight UTC.`;
    return { cause: "daily-budget", problem: `${problem} ${MEANWHILE}` };
  }
}
