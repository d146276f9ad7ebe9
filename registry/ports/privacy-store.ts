import type { Name } from "../domain/address.ts";
import type { AuditEvent } from "./audit-log.ts";

export interface StoredPrivacy {
  /** Whether every package needs permission. */
  isClosed: boolean;
  /** Those that are private as a whole, in order. */
  namespaces: Name[];
}

/** A write logs the event that it is given in the same transaction, and only if it changes something. */
export interface PrivacyStore {
  privacy(): Promise<StoredPrivacy>;
  setPrivate(namespace: Name, isPrivate: boolean, event?: AuditEvent): Promise<void>;
  setClosed(isClosed: boolean, event?: AuditEvent): Promise<void>;
}
