import type { Grant } from "../domain/access/grants.ts";
import type { Block, Maker } from "../domain/access/people.ts";
import type { Identity, RuleFields, TrustRule } from "../domain/access/trust-rules.ts";
import type { AuditEvent, EventFor } from "./audit-log.ts";
import type { MirrorRuleStore } from "./mirror-rule-store.ts";
import type { ReceiverStore } from "./notification-stores.ts";
import type { PrivacyStore } from "./privacy-store.ts";
import type { RefusalStore } from "./refusal-store.ts";

export type CredentialContent =
  /** Made by `token create`. */
  | { kind: "token"; grants: Grant[]; maker?: Maker }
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

/** The CI project that first published a package by a group's rule. */
export interface PackagePin {
  address: string;
  ruleId: number;
  issuer: string;
  /** As the audit log names it. */
  project: string;
}

/** A write logs the event that it is given in the same transaction, and only if it changes something. */
export interface AccessStore extends PrivacyStore, ReceiverStore, MirrorRuleStore {
  /** Returns false, and stores nothing, if the name is taken. */
  addCredential(credential: StoredCredential, event?: AuditEvent): Promise<boolean>;
  credential(hash: string): Promise<StoredCredential | undefined>;
  /** Oldest first. */
  credentials(): Promise<StoredCredential[]>;
  markUsed(hash: string, usedAt: number): Promise<void>;
  /** Of two callers who race, one gets the credential. */
  takeCredential(hash: string, event?: AuditEvent): Promise<StoredCredential | undefined>;
  /** Renames a credential and sets its expiry, and adds its successor. Returns false if it is gone or was renamed. */
  rotateCredential(
    old: Required<Pick<StoredCredential, "hash" | "name" | "expiresAt">>,
    successor: StoredCredential,
    event?: AuditEvent,
  ): Promise<boolean>;
  /** Forgets the credentials of one kind that expired before then. */
  pruneCredentials(kind: CredentialContent["kind"], before: number): Promise<void>;
  longestLifetime(): Promise<number | undefined>;
  /** Also brings every later expiry forward to `now + lifetime`. Undefined lifts the limit, and extends nothing. */
  setLongestLifetime(lifetime: number | undefined, now: number, event?: AuditEvent): Promise<void>;

  addRule(rule: RuleFields, eventFor?: EventFor): Promise<TrustRule>;
  rules(): Promise<TrustRule[]>;
  /** Records the id unless the rule has one. Returns the one that it then has. */
  pinRule(id: number, subjectId: string, event?: AuditEvent): Promise<string | undefined>;
  /** Its packages' pins go with it. */
  removeRule(id: number, event?: AuditEvent): Promise<void>;
  /** Records the pin unless the package has one. Returns the one that it then has. */
  pinPackage(pin: PackagePin, event?: AuditEvent): Promise<PackagePin | undefined>;

  blocks(): Promise<Block[]>;
  /** Replaces one of the same name. */
  addBlock(block: Block, event?: AuditEvent): Promise<void>;
  removeBlock(name: string, event?: AuditEvent): Promise<void>;

  refusedPulls: RefusalStore;

  /** A named secret. The first candidate that is offered stays. */
  secret(name: string, candidate: string): Promise<string>;
}
