import { type Address, formatAddress } from "../domain/address.ts";
import { SECOND } from "../domain/time.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { Wish } from "../ports/keep-store.ts";
import type { Ports } from "../ports/ports.ts";

/** Bounds memory while the state cannot be written. */
const MOST_UNSAVED = 50_000;

/** Collects wishes in memory, so that no download answer waits for a write. */
export class WishList {
  readonly #unsaved = new Map<string, Wish>();

  constructor(private readonly ports: Pick<Ports, "keepStore" | "clock">) {}

  readonly add = (packageAddress: Address, version: string): void => {
    const address = formatAddress(packageAddress);
    if (this.#unsaved.size < MOST_UNSAVED) this.#unsaved.set(`${address} ${version}`, { address, version });
  };

  /** Returns whether there were any. */
  async save(): Promise<boolean> {
    const wishes = new Map(this.#unsaved);
    await this.ports.keepStore.add([...wishes.values()], this.ports.clock.now());
    for (const key of wishes.keys()) this.#unsaved.delete(key);
    return wishes.size > 0;
  }

  readonly job: BackgroundJob = {
    failure: "The versions that clients asked for could not be recorded",
    restAfterFailure: SECOND,
    step: () => this.save().then(() => SECOND / 4),
  };
}
