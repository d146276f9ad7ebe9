import { isEqual } from "es-toolkit";
import type { Host } from "../domain/host.ts";
import { SECOND } from "../domain/time.ts";
import type { MirrorRuleStore, StoredMirrorRule } from "../ports/mirror-rule-store.ts";
import type { Ports } from "../ports/ports.ts";
import { parseRule, type Rule, type Rules, UNSIGNED } from "./rules.ts";

const REMEMBERED_FOR = SECOND;

export interface PullPolicy extends Rules {
  /** Set if releases without a key are kept out. */
  unsigned?: Pick<Rule, "reason">;
  minAge: number;
  /** The hosts whose new versions wait for approval. */
  reviewed: readonly Host[];
}

function withStored(settings: PullPolicy, stored: readonly StoredMirrorRule[]): PullPolicy {
  const unsigned = stored.find(({ effect, rule }) => effect === "deny" && rule === UNSIGNED);
  const rulesTo = (wanted: StoredMirrorRule["effect"]): Rule[] =>
    stored
      .filter((one) => one.effect === wanted && one !== unsigned)
      .map(({ rule, reason }) => ({ ...parseRule(rule), reason }));
  return {
    ...settings,
    // The stored ones come first, since they have a reason to show.
    allow: [...rulesTo("allow"), ...settings.allow],
    deny: [...rulesTo("deny"), ...settings.deny],
    unsigned: unsigned ?? settings.unsigned,
    reviewed: stored.flatMap(({ effect, rule }) => (effect === "approval" ? (rule as Host) : [])),
  };
}

interface Known {
  stored: StoredMirrorRule[];
  policy: PullPolicy;
  /** Changes with the stored rules, and with an operator's decision about a mirrored package. */
  stamp: string;
  revision: number;
}

/** The settings' rules together with the stored ones. Every pull asks, so they are remembered for a moment. */
export class LivePolicy {
  #known: Known | undefined;
  #readAt = Number.NEGATIVE_INFINITY;

  constructor(
    readonly ports: Pick<Ports, "clock" | "hasher"> & { store: MirrorRuleStore },
    readonly ofSettings: PullPolicy,
  ) {}

  /** While the store is away nobody can change it, so the last answer stands. With none, nothing is mirrored. */
  async current(): Promise<Known> {
    const known = this.#known;
    if (known && Math.abs(this.ports.clock.now() - this.#readAt) < REMEMBERED_FOR) return known;
    return this.read().catch((error: unknown) => known ?? Promise.reject(error));
  }

  /** As it is now. */
  async read(): Promise<Known> {
    const { store, clock, hasher } = this.ports;
    const startedAt = clock.now();
    const [stored, revision] = await Promise.all([store.mirrorRules(), store.mirrorRevision()]);
    if (!this.#known || this.#known.revision !== revision || !isEqual(this.#known.stored, stored)) {
      const stamp = hasher.sha256(JSON.stringify([revision, stored]));
      this.#known = { stored, revision, stamp, policy: withStored(this.ofSettings, stored) };
    }
    this.#readAt = startedAt;
    return this.#known;
  }

  /** Call it after an operator has changed a mirrored package, so that no cache goes on with the old answers. */
  async noteDecision(): Promise<void> {
    await this.ports.store.raiseMirrorRevision();
    await this.read();
  }
}
