import type { Grant } from "../domain/access/grants.ts";
import type { Identity, RuleFields, TrustRule } from "../domain/access/trust-rules.ts";
import type { AuditEvent, EventFor } from "./audit-log.ts";
import type { PrivacyStore } from "./privacy-store.ts";

export type CredentialContent =
  /** Made by `token create`. */
  | { kind: "token"; grant: Grant }
  /** A person's, from `tofu login` or in a browser. The trust rules say what it allows, at each use. */
  | { kind: "login" | "session"; identity: Identity; sealedHostToken?: string }
  /** An OAuth authorization code. */
  | { kind: "code"; identity: Identity; challenge: string; redirectUri: string };

export interface StoredCredential {
  /** Of the secret, which is stored nowhere. */
  hash: string;
  name: string;
  content: CredentialContent;
  createdAt: number;
  expiresAt?: number;
  usedAt?: number;
}

/** A write logs the event that it is given in the same transaction, and only if it changes something. */
export interface AccessStore extends PrivacyStore {
  /** Returns false, and stores nothing, if the name is taken. */
  addCredential(credential: StoredCredential, event?: AuditEvent): Promise<boolean>;
  credential(hash: string): Promise<StoredCredential | undefined>;
  /** Oldest first. */
  credentials(): Promise<StoredCredential[]>;
  markUsed(hash: string, usedAt: number): Promise<void>;
  /** Of two callers who race, one gets the credential. */
  takeCredential(hash: string, event?: AuditEvent): Promise<StoredCredential | undefined>;
  /** Forgets the credentials of one kind that expired before then. */
  pruneCredentials(kind: CredentialContent["kind"], before: number): Promise<void>;

  addRule(rule: RuleFields, eventFor?: EventFor): Promise<TrustRule>;
  rules(): Promise<TrustRule[]>;
  /** Records the id unless the rule has one. Returns the one that it then has. */
  pinRule(id: number, subjectId: string, event?: AuditEvent): Promise<string | undefined>;
  removeRule(id: number, event?: AuditEvent): Promise<void>;

  /** A named secret. The first candidate that is offered stays. */
  secret(name: string, candidate: string): Promise<string>;
}
