import { administration } from "../../registry/admin/administration.ts";
import { adminServices } from "../../registry/admin-services.ts";
import { localAdmin } from "../../registry/auth/admin/admins.ts";
import type { Scope } from "../../registry/domain/access/grants.ts";
import { bearer } from "../../testkit/servers.ts";
import { openRegistry } from "./support.ts";

/** A registry in this process, with its admin. */
export async function operateMirror(...args: Parameters<typeof openRegistry>) {
  const registry = await openRegistry(...args);
  const admin = administration(adminServices(registry.app), localAdmin("cli:alice"));
  return {
    ...registry,
    admin,
    token: async (scope: Scope, targets?: string[]) =>
      bearer((await admin.createToken({ name: `${scope}-${targets?.length ?? 0}`, scope, targets })).token),
    async events(action: string) {
      return (await admin.auditLog({ limit: 1000 })).events.filter((event) => event.action === action);
    },
  };
}
