/** Someone who signed in. Names can be recycled, so the id decides. */
export interface User {
  kind: "user";
  id: number;
  login: string;
}

/** A CI job, as its OIDC token describes it. */
export interface Job {
  kind: "job";
  repository: string;
  repositoryId: number;
  ownerId: number;
  ref: string;
  event: string;
}

export type KnownCaller = User | Job;
export type Caller = KnownCaller | { kind: "anonymous" };

export const ANONYMOUS = { kind: "anonymous" } as const;

/** How the audit log names a caller. */
export function actorFor(caller: KnownCaller): string {
  return caller.kind === "user"
    ? `github:${caller.login}#${caller.id}`
    : `actions:${caller.repository}#${caller.repositoryId}`;
}

/** Stays the same when the account or repository is renamed. */
export function callerId(caller: KnownCaller): string {
  return caller.kind === "user" ? `user:${caller.id}` : `repository:${caller.repositoryId}`;
}
