import type { AdminServices } from "./admin/operation.ts";
import type { CoreParts } from "./app.ts";
import { codeHosts } from "./crawling.ts";

/** What the admin's operations work with, for a server and for a command alike. */
export function adminServices(parts: CoreParts): AdminServices {
  const { adapters, partitions, mirror } = parts;
  return {
    partitions,
    access: { ...adapters.public.ports, store: adapters.accessStore },
    mirror,
    downloads: parts.downloads,
    isCommand: adapters.isCommand,
    codeHost: codeHosts(parts),
  };
}
