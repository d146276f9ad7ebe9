import { isEqual } from "es-toolkit";
import type { Name } from "../domain/address.ts";
import { SECOND } from "../domain/time.ts";
import type { PrivacyStore } from "../ports/privacy-store.ts";
import type { Clock } from "../ports/runtime.ts";
import { accessEvent } from "./access-ports.ts";

const REMEMBERED_FOR = 5 * SECOND;

export interface KnownPrivacy {
  isClosed: boolean;
  namespaces: ReadonlySet<Name>;
}

/** Whether the registry is closed, and which namespaces are private. Readers ask often, so it is remembered briefly. */
export class Privacy {
  /** Grows whenever it is found to have changed. */
  revision = 0;
  #known: KnownPrivacy | undefined;
  #readAt = Number.NEGATIVE_INFINITY;

  /** With `closes`, as for `serve --private`, the registry is closed whenever it is found open. */
  constructor(
    private readonly ports: { store: PrivacyStore; clock: Clock },
    readonly closes = false,
  ) {}

  /** For callers that cannot wait. True until the store has been read. */
  get wasClosed(): boolean {
    return this.#known?.isClosed ?? true;
  }

  /** The private namespaces as last read, for a cache's key. */
  get knownNamespaces(): Name[] {
    return [...(this.#known?.namespaces ?? [])];
  }

  async has(namespace: Name): Promise<boolean> {
    return (this.#recent() ?? (await this.read())).namespaces.has(namespace);
  }

  /** While the store is away nobody can change it, so the last answer stands and cached answers are still served. */
  async isClosed(): Promise<boolean> {
    try {
      return (this.#recent() ?? (await this.read())).isClosed;
    } catch (error) {
      if (this.#known) return this.#known.isClosed;
      throw error;
    }
  }

  /** As it is now, for whatever decides a write. */
  async read(): Promise<KnownPrivacy> {
    const { store, clock } = this.ports;
    const { isClosed, namespaces } = await store.privacy();
    if (this.closes && !isClosed)
      await store.setClosed(true, accessEvent(this.ports, "registry", "registry-closed", "--private"));
    const known = { isClosed: isClosed || this.closes, namespaces: new Set(namespaces) };
    if (!isEqual(known, this.#known)) this.revision++;
    [this.#known, this.#readAt] = [known, clock.now()];
    return known;
  }

  #recent(): KnownPrivacy | undefined {
    return Math.abs(this.ports.clock.now() - this.#readAt) < REMEMBERED_FOR ? this.#known : undefined;
  }
}
