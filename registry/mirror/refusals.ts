import { LRUCache } from "lru-cache";
import { type Unlisted, unlistedNotices, whyUnlisted } from "../catalog/version-state.ts";
import { clipped, messageOf, RegistryError } from "../domain/errors.ts";
import { DAY, MINUTE } from "../domain/time.ts";
import type { Ports } from "../ports/ports.ts";
import type { RefusalCause, RefusalStore, RefusedPull } from "../ports/refusal-store.ts";
import { eventOf } from "../tree/logged-change.ts";
import type { PulledListing } from "./pulled-listing.ts";

/** Stated in docs/reference/limits.md. Callers without a name count as one. */
export const REFUSAL_LIMITS = { each: 200, all: 2000, writesInMinute: 120, keptFor: 30 * DAY } as const;
const REASON_LENGTH = 1000;

type Refused = Pick<RefusedPull, "subject" | "cause" | "reason"> & { version?: string };

/** A package or a version that the caller may know of is kept from them, for a reason that they should be told. */
export class NotServed extends RegistryError {
  constructor(subject: string, version: string | undefined, reason: string, lack?: string) {
    super("not-found", `${lack ?? `${version ? `${subject} ${version}` : subject} is not available here.`} ${reason}`);
  }
}

/** The operator's rules, or a missing approval, are that reason. */
export class PullRefused extends NotServed {
  constructor(
    readonly refused: Refused,
    lack?: string,
  ) {
    super(refused.subject, refused.version, refused.reason, lack);
  }
}

/** What a caller gets who asks for a version that is not listed. */
export function refusalOf(subject: string, version: string, state: Unlisted): NotServed {
  const reason = whyUnlisted(state);
  if (state.kind === "hidden" || state.kind === "denied")
    return new PullRefused({ subject, version, cause: "rule", reason });
  const isUnapproved = state.kind === "pending" || state.kind === "rejected";
  return isUnapproved
    ? new PullRefused({ subject, version, cause: "approval", reason })
    : new NotServed(subject, version, reason);
}

/** Records refused pulls. Anyone can cause one, so the writes are bounded here, and the records by the store. */
export class RefusalLog {
  readonly #notedAt = new LRUCache<string, number>({ max: 1000 });
  #minute = { end: 0, named: 0, anonymous: 0 };

  constructor(private readonly ports: Pick<Ports, "clock" | "log"> & { store: RefusalStore }) {}

  /** With `audit`, a new record also goes to the audit log. Returns whether it was new, and never throws. */
  async note(refused: Refused, caller = "", audit?: { action: string; actor: string }): Promise<boolean> {
    const { store, clock, log } = this.ports;
    const { subject, cause, version } = refused;
    const record = { subject, cause, version: version ?? "", caller, reason: clipped(refused.reason, REASON_LENGTH) };
    const now = clock.now();
    if (!this.#mayWrite(JSON.stringify(record), caller ? "named" : "anonymous", now)) return false;
    const event =
      audit && eventOf(clock, audit.actor, subject, { action: audit.action, version, detail: record.reason });
    const limits = { ...REFUSAL_LIMITS, keptSince: now - REFUSAL_LIMITS.keptFor };
    return store.note({ ...record, lastAt: now }, limits, event).catch((error: unknown) => {
      log.warn(`A refused pull could not be recorded: ${messageOf(error)}`);
      return false;
    });
  }

  /** Runs a request's work, and records the refusal that it ends in, if it does. */
  async watching<T>(caller: string | undefined, work: () => Promise<T>): Promise<T> {
    return work().catch(async (error: unknown) => {
      if (error instanceof PullRefused) await this.noteRefused(error, caller);
      throw error;
    });
  }

  async noteRefused({ refused, message }: PullRefused, caller: string | undefined): Promise<void> {
    const actor = caller ?? "anonymous";
    if (await this.note(refused, caller, { action: "pull-refused", actor }))
      this.ports.log.warn(`A pull was refused: ${message}`, { caller: actor });
  }

  /** Records that the rules took versions from a list. With none left, that is a refusal for certain. */
  async noteLeftOut(subject: string, { versions, unlisted }: PulledListing, caller: string | undefined): Promise<void> {
    const denied = unlisted.filter(({ state }) => state.kind === "denied");
    if (denied.length === 0) return;
    const refused = { subject, reason: unlistedNotices(denied, [], 0).join(" ") };
    if (versions.length === 0) await this.noteRefused(new PullRefused({ ...refused, cause: "rule" }), caller);
    else await this.note({ ...refused, cause: "list" }, caller);
  }

  recent(host: string, causes: readonly RefusalCause[], limit: number): Promise<RefusedPull[]> {
    return this.ports.store.recent(host, causes, this.ports.clock.now() - REFUSAL_LIMITS.keptFor, limit);
  }

  #mayWrite(key: string, kind: "named" | "anonymous", now: number): boolean {
    if (Math.abs(now - (this.#notedAt.get(key) ?? -Infinity)) < MINUTE) return false;
    if (now >= this.#minute.end) this.#minute = { end: now + MINUTE, named: 0, anonymous: 0 };
    if (++this.#minute[kind] > REFUSAL_LIMITS.writesInMinute) return false;
    this.#notedAt.set(key, now);
    return true;
  }
}
