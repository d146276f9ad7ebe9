export interface AuditEvent {
  time: string;
  /** Who did it, such as `crawler` or `cli:alice`. */
  actor: string;
  action: string;
  /** An address or a namespace. */
  subject: string;
  version?: string;
  detail?: string;
}

/** The event of a row that has yet to get its id. */
export type EventFor = (id: string) => AuditEvent;

export interface AuditQuery {
  /** An address, or a namespace with everything in it. */
  subject?: string;
  action?: string;
  /** Only events older than the one with this id. */
  before?: number;
  /** Starts at the newest event whose time is earlier than this. */
  olderThan?: string;
  limit: number;
}

/** Append-only. `append` is for events that change nothing. A change brings its own: through `Outbox`, or in its store's write. */
export interface AuditLog {
  append(events: readonly AuditEvent[]): Promise<void>;
  /** Newest first. */
  read(query: AuditQuery): Promise<(AuditEvent & { id: number })[]>;
  /** Oldest first, from the event with this id on. */
  readFrom(id: number, limit: number): Promise<(AuditEvent & { id: number })[]>;
  /** The earliest time among the events from this id on. Times need not rise with ids, since a clock can go back. */
  earliestTimeFrom(id: number, subject?: string): Promise<string | undefined>;
}
