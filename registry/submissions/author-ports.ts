import { type Caller, callerId, type KnownCaller } from "../auth/caller.ts";
import { requireKnown, type SubmissionPolicy } from "../auth/permissions.ts";
import { spendRate } from "../auth/rate-limit.ts";
import type { AuthorStores } from "../ports/author-stores.ts";
import type { CodeHost } from "../ports/code-host.ts";
import type { Ports } from "../ports/ports.ts";
import type { PrivateSide } from "../ports/private-side.ts";
import type { Roles } from "../ports/sign-in.ts";

export type HostPorts = Pick<Ports, "tree" | "auditLog" | "crawlStore" | "clock"> & {
  host: CodeHost;
  privateSide: PrivateSide;
};

/** What the services that act for authors need. */
export interface AuthorPorts extends HostPorts, AuthorStores {
  roles: Roles;
  policy: SubmissionPolicy;
}

/** A caller, with the token by which GitHub can be asked about them. */
export interface Requester {
  caller: Caller;
  token?: string;
}

/** Every change starts here, before anything is read or asked. */
export async function admitRequester(ports: AuthorPorts, { caller }: Requester): Promise<KnownCaller> {
  requireKnown(caller);
  await spendRate(ports, "changes", callerId(caller));
  return caller;
}
