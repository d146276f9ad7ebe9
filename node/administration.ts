import * as z from "zod";
import { localAdmin } from "../registry/auth/admin/admins.ts";
import { blockResultSchema, blockSummarySchema } from "../registry/auth/admin/blocks.ts";
import { limitChangeSchema, limitSchema } from "../registry/auth/admin/lifetimes.ts";
import { newTokenSchema } from "../registry/auth/admin/named-tokens.ts";
import { type Administration, administration, outlastingSchema } from "../registry/auth/administration.ts";
import { tokenSummarySchema, withoutSecret } from "../registry/auth/tokens.ts";
import { ruleSummarySchema } from "../registry/domain/access/trust-rules.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";
import { isSafeUrl } from "../registry/domain/urls.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import { ApiClient, ApiError } from "./net/api-client.ts";
import { adminTokenOrLogin } from "./net/api-tokens.ts";
import { accessPortsOf } from "./private-workspace.ts";
import { commandActor, type LocalOptions, openWorkspace, type Workspace } from "./workspace.ts";

export const ACCESS = "/api/v1/access";

export const OLDER_SERVER = "That registry runs an older release, whose rules of access differ. Upgrade it first.";

/** An older server's rules have no `grants`, and allow more than this release would say. */
const ruleListSchema = z.array(ruleSummarySchema.partial({ grants: true }));

function explainOlderServer(error: unknown): never {
  const refusesGrants = error instanceof ApiError && /Unrecognized key.*"grants"/.test(error.message);
  throw refusesGrants ? new RegistryError("conflict", OLDER_SERVER) : error;
}

function remoteAdministration(api: ApiClient): Administration {
  const segment = (name: string): string => encodeURIComponent(withoutSecret(name, nodeHasher));
  return {
    tokens: () => api.json(`GET ${ACCESS}/tokens`, z.array(tokenSummarySchema)),
    createToken: (json) => api.json(`POST ${ACCESS}/tokens`, newTokenSchema, { json }).catch(explainOlderServer),
    rotateToken: (name, json) => api.json(`POST ${ACCESS}/tokens/${segment(name)}/rotate`, newTokenSchema, { json }),
    revokeToken: (name) =>
      api.json(`DELETE ${ACCESS}/tokens/${segment(name)}`, outlastingSchema.extend({ revoked: z.number() })),
    async rules() {
      return (await api.json(`GET ${ACCESS}/rules`, ruleListSchema)).map(({ grants, ...rule }) => {
        if (grants) return { ...rule, grants };
        throw new RegistryError("conflict", OLDER_SERVER);
      });
    },
    addRule: (json) => api.json(`POST ${ACCESS}/rules`, ruleSummarySchema, { json }).catch(explainOlderServer),
    removeRule: (id) =>
      api.json(`DELETE ${ACCESS}/rules/${id}`, outlastingSchema.required()).catch((error: unknown) => {
        // There is a body only if something outlasts the rule.
        if (error instanceof ApiError && error.httpStatus === 204) return {};
        throw error;
      }),
    limit: () => api.json(`GET ${ACCESS}/token-limit`, limitSchema),
    setLimit: (json) => api.json(`PUT ${ACCESS}/token-limit`, limitChangeSchema, { json }),
    blocks: () => api.json(`GET ${ACCESS}/blocks`, z.array(blockSummarySchema)),
    block: (name) =>
      api.json(`PUT ${ACCESS}/blocks/${segment(name)}`, blockResultSchema.extend(outlastingSchema.shape)),
    unblock: (name) => api.send(`DELETE ${ACCESS}/blocks/${segment(name)}`),
  };
}

export interface AdminOptions extends LocalOptions {
  registry?: string;
}

/** Works on this machine's state, or with `registry` on a running registry. */
export async function administerWith<Admin, T>(
  options: AdminOptions,
  admins: { local(workspace: Workspace): Admin | Promise<Admin>; remote(api: ApiClient): Admin },
  work: (admin: Admin) => Promise<T>,
): Promise<T> {
  const url = options.registry;
  if (!url) {
    using workspace = await openWorkspace(options);
    return await work(await admins.local(workspace));
  }
  const tokens = adminTokenOrLogin(url);
  if (!isSafeUrl(url)) throw new RegistryError("invalid-input", "An admin token travels only over https. Use that.");
  const api = new ApiClient({ url, tokens, timeout: MINUTE });
  return work(admins.remote(api)).catch((error: unknown) => {
    // Wrong usage has the same exit status as it has locally.
    const isWrongUsage = error instanceof ApiError && error.httpStatus === 400;
    throw isWrongUsage ? new RegistryError("invalid-input", error.refusal?.message ?? error.message) : error;
  });
}

export function administer<T>(options: AdminOptions, work: (admin: Administration) => Promise<T>): Promise<T> {
  const local = (workspace: Workspace): Administration =>
    administration(accessPortsOf(workspace), localAdmin(commandActor()));
  return administerWith(options, { local, remote: remoteAdministration }, work);
}
