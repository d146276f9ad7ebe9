import type { AdminOptions } from "../node/administration.ts";
import type { Administration } from "../registry/admin/administration.ts";

export type AdminFlags = AdminOptions & { reason?: string; json?: boolean };

/** Loaded on demand, so that `serve` and `--help` start without it. */
export async function administer<T>(flags: AdminOptions, work: (admin: Administration) => Promise<T>): Promise<T> {
  return (await import("../node/administration.ts")).administer(flags, work);
}
