import type { AccessPorts } from "../auth/access-ports.ts";
import type { Holdings } from "../auth/admin/admins.ts";
import { administers, EVERYTHING, type Grant, type Principal } from "../domain/access/grants.ts";
import type { Receiver } from "../ports/notification-stores.ts";

// A receiver is told what an admin of its namespaces may read, and so belongs to their admins.

export function reachOf({ namespaces }: Pick<Receiver, "namespaces">): Grant[] {
  return [{ scope: "admin", targets: namespaces }];
}

export async function receiversOf({ store }: AccessPorts, admin: Principal): Promise<Receiver[]> {
  return (await store.receivers()).filter((receiver) => administers(admin.grants, reachOf(receiver)));
}

export function outlastsMaker(receiver: Receiver, holdings: Holdings): boolean {
  return holdings.outlastsMaker({ grants: reachOf(receiver), maker: receiver.maker });
}

/** Without its secrets. */
export function describeReceiver({ id, name, url, namespaces }: Receiver): string {
  const reach = namespaces.includes(EVERYTHING) ? "the whole registry" : namespaces.join(", ");
  return `${id}${name ? ` (${name})` : ""} at ${new URL(url).origin}, for ${reach}`;
}
