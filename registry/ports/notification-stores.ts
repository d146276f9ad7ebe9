import type { Maker } from "../domain/access/people.ts";
import type { AuditEvent } from "./audit-log.ts";

/** Where notifications go. */
export interface Receiver {
  id: string;
  name?: string;
  /** All of it but the origin may be a secret. */
  url: string;
  secret: string;
  format: "json" | "slack";
  /** Undefined for all, also those of later releases. */
  events?: string[];
  /** As a grant's targets. */
  namespaces: string[];
  /** Set unless an admin of the whole registry named the URL. */
  isPublicOnly: boolean;
  maker?: Maker;
  createdAt: number;
}

/** A receiver is told of private packages, so it is kept with all else that gives access. */
export interface ReceiverStore {
  addReceiver(receiver: Receiver, event?: AuditEvent): Promise<void>;
  /** Oldest first. */
  receivers(): Promise<Receiver[]>;
  /** What waits for it goes too. */
  removeReceiver(id: string, event?: AuditEvent): Promise<void>;
}

export interface Notification {
  receiver: string;
  /** The same at every attempt. */
  id: string;
  /** JSON. */
  content: string;
  storedAt: number;
}

export interface WaitingNotification extends Notification {
  /** How often the receiver has turned it down. */
  refusals: number;
}

export interface ReceiverHealth {
  receiver: string;
  waiting: number;
  oldestAt?: number;
  pausedUntil: number;
  /** Failed attempts in a row. */
  failures: number;
  dropped: number;
  succeededAt?: number;
  failedAt?: number;
  failure?: string;
}

/** How one request went. */
export interface Attempt {
  time: number;
  /** The notifications that it carried. They are removed if there is no failure. */
  ids: readonly string[];
  failure?: string;
  /** Nothing is sent to the receiver before then. */
  pausedUntil?: number;
  /** Set if the receiver turned them down. They wait until then, and others go ahead. */
  retryAt?: number;
}

export type LogName = "public" | "private";

export interface NotificationQueue {
  /** How far an audit log has been read. */
  position(log: LogName): Promise<string | undefined>;
  /**
   * Stores notifications and moves the position, or does neither if someone else has moved it. Of more than `most` for
   * one receiver, the oldest are dropped.
   */
  add(
    move: { log: LogName; from: string | undefined; to: string },
    notifications: readonly Notification[],
    most: number,
  ): Promise<void>;
  /** When each receiver for which something waits may be sent to. Those that work come first. */
  schedule(): Promise<{ receiver: string; dueAt: number; heldUntil: number }[]>;
  /** Of every receiver, or of one. */
  health(receiver?: string): Promise<ReceiverHealth[]>;
  /** Makes the caller the only one to send to a receiver, unless that is paused or held. */
  hold(receiver: string, now: number, until: number): Promise<boolean>;
  /** Does nothing if the hold that was to end at `until` has passed to someone else. */
  release(receiver: string, until: number): Promise<void>;
  /** Oldest first. */
  due(receiver: string, now: number, limit: number): Promise<WaitingNotification[]>;
  record(receiver: string, attempt: Attempt): Promise<void>;
  /** Returns how many were dropped. */
  dropStoredBefore(receiver: string, time: number): Promise<number>;
}
