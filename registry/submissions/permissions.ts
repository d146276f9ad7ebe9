import type { Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import type { NextStep } from "../domain/next-step.ts";
import { formatRepository } from "../domain/repository.ts";
import { namespacePath } from "../domain/tree-paths.ts";
import type { HostedRepository, OrganisationRole, RepositoryRole } from "../ports/code-host.ts";
import type { Author, Job } from "./author.ts";
import type { SUBMISSION_MODES } from "./settings.ts";
// What an author may do is decided here, from facts that the services gather. Nothing here asks anyone anything.

export interface SubmissionPolicy {
  mode: (typeof SUBMISSION_MODES)[number];
  /** The only owners under `owners`, and those who skip the queue under `approval`. */
  owners: readonly Name[];
}

/** An account's claim to a namespace. */
export interface Claim {
  namespace: Name;
  accountId: number;
  /** The accounts that the namespace is known to belong to. Undefined when nothing is recorded. */
  recordedIds?: readonly number[];
  /** Why a name on GitHub is not enough. Only the operator may learn this, since it can be a private matter. */
  reservation?: "private-namespace" | "private-package" | "no-owner";
}

export type Action =
  /** `claim` is absent where a recorded repository id has settled whose package it is. */
  | { kind: "submit"; repository: HostedRepository; claim?: Claim; isListed: boolean }
  | { kind: "crawl"; repository: HostedRepository; claim?: Claim }
  | { kind: "manage-namespace-keys"; claim: Claim; role: OrganisationRole; isListed: boolean }
  | {
      kind: "manage-provider-keys";
      repository: HostedRepository;
      claim?: Claim;
      role: RepositoryRole;
      isListed: boolean;
    };

const forbidden = (message: string, ...next: NextStep[]): RegistryError =>
  new RegistryError("forbidden", message, { next });

const ORGANISATION_HINT = "If you are, the organisation must also let this registry's OAuth app see that.";

function notTheirs({ namespace, accountId }: Claim): RegistryError {
  return forbidden(
    `The namespace ${namespace} is not known to belong to this GitHub account (id ${accountId}), and a name alone inherits nothing. If it is rightly yours, ask the operator to set owner_id in the namespace's file.`,
  );
}

function requireRightfulClaim(claim: Claim): void {
  if (claim.recordedIds && !claim.recordedIds.includes(claim.accountId)) throw notTheirs(claim);
}

/** An approval lists a repository. It never hands a namespace over, or puts a public package in a private one's place. */
export function requireApprovable(claim: Claim): void {
  const { namespace, accountId, recordedIds, reservation } = claim;
  if (reservation === "private-namespace" || reservation === "private-package") {
    const taken = reservation === "private-package" ? "A private package has that address" : `${namespace} is private`;
    throw forbidden(`${taken}, so nothing public can be listed there. Reject this submission.`);
  }
  if (!reservation && (recordedIds?.includes(accountId) ?? true)) return;
  throw forbidden(
    `The namespace ${namespace} is in use, and is not known to belong to the repository's owner. If it does, set "owner_id": ${accountId} in ${namespacePath(namespace)} and approve again.`,
  );
}

function requireOwnRepository(job: Job, repository: HostedRepository): void {
  if (job.repositoryId === repository.id && job.ownerId === repository.ownerId) return;
  throw forbidden(
    `This token is for ${job.repository} (id ${job.repositoryId}), and a job acts only for its own repository. Run it in ${formatRepository(repository)} (id ${repository.id}).`,
  );
}

function isTrustedOwner(owner: string, { mode, owners }: SubmissionPolicy): boolean {
  return mode === "open" || owners.includes(owner.toLowerCase() as Name);
}

/** Otherwise keys would be a way to write to the tree without the operator's consent. */
function requireWelcome(owner: string, isListed: boolean, policy: SubmissionPolicy): void {
  if (isListed || isTrustedOwner(owner, policy)) return;
  throw policy.mode === "approval"
    ? forbidden(
        "Keys are taken only for providers that are in this registry. Submit the repository, and add its key once it is approved.",
        { to: "submit" },
      )
    : forbidden(`This registry takes submissions from named owners only, and ${owner} is not one. Ask the operator.`);
}

/** Throws unless the author may do this. "pending" means that the operator must agree first. */
export function authorize(author: Author, action: Action, policy: SubmissionPolicy): "allowed" | "pending" {
  if (policy.mode === "off") throw forbidden("This registry takes no submissions. Ask the operator.");
  if (action.claim) requireRightfulClaim(action.claim);
  if (author.kind === "job" && "repository" in action) requireOwnRepository(author, action.repository);
  // A reserved name gets the answers of an unused one for as long as those are refusals.
  const reserved = action.claim?.reservation ? action.claim : undefined;
  const isListed = action.kind !== "crawl" && action.isListed && !reserved;

  switch (action.kind) {
    case "crawl":
      break;
    case "submit": {
      const { owner } = action.repository;
      if (policy.mode === "approval" && !isListed && !isTrustedOwner(owner, policy)) return "pending";
      requireWelcome(owner, isListed, policy);
      return reserved ? "pending" : "allowed";
    }
    case "manage-namespace-keys": {
      const { namespace, accountId } = action.claim;
      if (author.kind === "job")
        throw forbidden("A job may register a key for its own provider only. Name the provider.");
      if (author.id !== accountId && action.role !== "owner") {
        throw forbidden(
          action.role === "member"
            ? `You are a member of ${namespace}, and only its owners manage keys for all of it. Name a provider that you maintain, or ask an owner.`
            : `Only the user ${namespace}, or an owner of that organisation, manages its keys. ${ORGANISATION_HINT}`,
        );
      }
      requireWelcome(namespace, isListed, policy);
      break;
    }
    case "manage-provider-keys": {
      // Such a job runs code, or on behalf of code, that nobody with access has accepted yet.
      if (author.kind === "job" && author.isProposal) {
        throw forbidden("A pull request's job may not register a key. Do it in the job that publishes a tag.");
      }
      if (author.kind === "user" && action.role === "other") {
        throw forbidden(
          `Only an admin or maintainer of ${formatRepository(action.repository)} manages its keys. ${ORGANISATION_HINT}`,
        );
      }
      requireWelcome(action.repository.owner, isListed, policy);
      break;
    }
  }
  if (reserved) throw notTheirs(reserved);
  return "allowed";
}

/** A retirement or revocation cannot be undone, so it takes a person. */
export function requirePerson(author: Author): void {
  if (author.kind === "job") throw forbidden("A job may not retire or revoke a key. Sign in to do that.");
}
