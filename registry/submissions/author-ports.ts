import type { Placement } from "../auth/placement.ts";
import { spendRate } from "../auth/rate-limit.ts";
import type { AuthorStores } from "../ports/author-stores.ts";
import type { CodeHost, Roles } from "../ports/code-host.ts";
import type { Ports } from "../ports/ports.ts";
import type { Author } from "./author.ts";
import type { SubmissionPolicy } from "./permissions.ts";

export type HostPorts = Pick<Ports, "tree" | "auditLog" | "crawlStore" | "clock"> & {
  host: CodeHost;
  placement(): Promise<Placement>;
};

/** What the services that act for authors need. */
export interface AuthorPorts extends HostPorts, AuthorStores {
  roles: Roles;
  policy: SubmissionPolicy;
}

/** Every change starts here, before anything is read or asked. */
export function countChange(ports: AuthorPorts, author: Author): Promise<void> {
  return spendRate(ports, "changes", author.key);
}
