import type { RememberedVersion } from "../domain/remembered.ts";
import type { AuditEvent } from "./audit-log.ts";

/** A change to one file, and what the state must record if it is made. */
export interface PendingChange {
  id: string;
  /** Empty for the data tree. Otherwise an upstream's host, `ENGINE_TREE` or `STATE_TREE`. */
  tree: string;
  path: string;
  /** Of the file once it is changed. Empty if it is removed. */
  sha256: string;
  startedAt: number;
  events: readonly AuditEvent[];
  remembered: readonly RememberedVersion[];
}

// No host can have these names.
export const ENGINE_TREE = "(engine)";
/** For a file of the state itself. Whoever opens that file settles its changes. */
export const STATE_TREE = "(state)";

/** A file and a database cannot be written together, so a change waits here from before its file is written. */
export interface Outbox {
  add(changes: readonly PendingChange[]): Promise<void>;
  /** Moves the events to the audit log and remembers the versions, all or nothing, and only once. */
  commit(changes: readonly PendingChange[]): Promise<void>;
  discard(changes: readonly PendingChange[]): Promise<void>;
  /** Oldest first. With paths, only the changes to those. */
  pending(paths?: readonly string[]): Promise<PendingChange[]>;
}

/** For work whose changes are thrown away. */
export const NO_OUTBOX: Outbox = {
  add: async () => undefined,
  commit: async () => undefined,
  discard: async () => undefined,
  pending: async () => [],
};
