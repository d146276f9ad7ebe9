import type { Placement } from "../auth/partitions.ts";
import { spendRate } from "../auth/rate-limit.ts";
import type { Principal } from "../domain/access/grants.ts";
import type { Affiliation } from "../domain/access/trust-rules.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Call, principalOf } from "../http/route.ts";
import type { AuthorStores } from "../ports/author-stores.ts";
import type { CodeHost, Roles } from "../ports/code-host.ts";
import type { Ports } from "../ports/ports.ts";
import type { EditPorts } from "../tree/edit-tree.ts";
import type { SubmissionPolicy } from "./permissions.ts";

interface Named {
  /** As the audit log names them. */
  actor: string;
  /** Stays the same when the account or repository is renamed. */
  key: string;
  principal: Principal;
}

export interface User extends Named {
  kind: "user";
  id: number;
  login: string;
  /** With which GitHub can be asked about them. */
  token: string;
  csrfToken: string;
}

export interface Job extends Named {
  kind: "job";
  repository: string;
  repositoryId: number;
  ownerId: number;
  isProposal: boolean;
}

/** A principal in GitHub's terms. Names can be recycled, so the ids decide. */
export type Author = User | Job;

function affiliation({ identity }: Principal, kind: Affiliation["kind"]): { name: string; id: number } {
  const { name = "", id } = identity?.affiliations.find((candidate) => candidate.kind === kind) ?? {};
  return { name, id: Number(id) };
}

/** For a principal of whom `isAuthor` holds. */
export function userOf(principal: Principal): User {
  const { actor, session: { hostToken: token = "", csrfToken = "" } = {} } = principal;
  const { name: login, id } = affiliation(principal, "user");
  return { kind: "user", principal, actor, key: `user:${id}`, id, login, token, csrfToken };
}

/** For a route with the permission `author`. */
export function authorOf(call: Call): Author {
  const principal = principalOf(call);
  if (principal.session) return userOf(principal);
  const { name: repository, id } = affiliation(principal, "project");
  return {
    kind: "job",
    principal,
    actor: principal.actor,
    key: `repository:${id}`,
    repository,
    repositoryId: id,
    ownerId: affiliation(principal, "group").id,
    isProposal: principal.identity?.isProposal === true,
  };
}

export type HostPorts = EditPorts &
  Pick<Ports, "crawlStore"> & {
    host: CodeHost;
    placement(): Promise<Placement>;
  };

/** What the services that act for authors need. */
export interface AuthorPorts extends HostPorts, AuthorStores {
  roles: Roles;
  policy: SubmissionPolicy;
}

export const isOutage = (error: unknown): error is RegistryError =>
  error instanceof RegistryError && error.code === "upstream-unavailable";

/** For `catch`, on the checks before a change: GitHub's failure must not read as a verdict on what was sent. */
export function notChecked(what: string): (error: unknown) => never {
  return (error) => {
    if (!isOutage(error)) throw error;
    const message = `${what} could not be checked, since GitHub did not answer as it should: ${error.message} Nothing was changed, so you can try again.`;
    throw new RegistryError(error.code, message, { cause: error });
  };
}

/** Every change starts here, before anything is read or asked. */
export function countChange(ports: AuthorPorts, author: Author): Promise<void> {
  return spendRate(ports, "changes", author.key);
}
