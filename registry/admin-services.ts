import type { AdminServices } from "./admin/operation.ts";
import type { CoreParts } from "./app.ts";

/** What the admin's operations work with, for a server and for a command alike. */
export function adminServices({ adapters, partitions, mirror }: CoreParts): AdminServices {
  return {
    partitions,
    access: { ...adapters.public.ports, store: adapters.accessStore },
    mirror,
  };
}
