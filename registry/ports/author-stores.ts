import type { AuditEvent, EventFor } from "./audit-log.ts";
export interface RateCounters {
  /** Counts one more use in the window that ends then, and returns the count. */
  count(name: string, windowEnd: number, now: number): Promise<number>;
}

export const SUBMISSION_STATES = ["pending", "accepted", "rejected"] as const;
export type SubmissionState = (typeof SUBMISSION_STATES)[number];

export interface Submission {
  id: number;
  repository: string;
  repositoryId: number;
  /** The account that had the repository. Earlier releases did not record it. */
  ownerId?: number;
  address: string;
  /** As the audit log names them. */
  submitter: string;
  submitterId: string;
  state: SubmissionState;
  reason?: string;
  submittedAt: number;
}

export interface Owner {
  id: number;
  login: string;
}

/** A write logs the event that it is given in the same transaction, and only if it changes something. */
export interface SubmissionStore {
  /** A repository is pending at most once. Returns undefined if it already is. */
  add(submission: Omit<Submission, "id">, eventFor?: EventFor): Promise<Submission | undefined>;
  /** Newest first. */
  find(
    filter: Partial<Pick<Submission, "id" | "repositoryId" | "submitterId" | "state">>,
    limit: number,
  ): Promise<Submission[]>;
  /** Those of these accounts' repositories, newest first. One without an `ownerId` goes by the name. */
  ofOwners(owners: readonly Owner[], limit: number): Promise<Submission[]>;
  /** For one whose package is listed at this address, even after a rejection. Returns false if it was accepted before. */
  accept(id: number, address: string, event?: AuditEvent): Promise<boolean>;
  /** Returns false unless it was pending. */
  reject(id: number, reason: string, event?: AuditEvent): Promise<boolean>;
}

/** What became of a form, kept for the page that its sender is then led to. */
export interface FormResults {
  /** Also forgets those that have expired, and all but the sender's newest `kept`. */
  put(
    result: { id: string; sender: string; sealed: string; expiresAt: number },
    kept: number,
    now: number,
  ): Promise<void>;
  get(id: string, sender: string, now: number): Promise<string | undefined>;
}

export interface AuthorStores {
  formResults: FormResults;
  rates: RateCounters;
  submissions: SubmissionStore;
}
