import * as z from "zod";
import { type Administration, administration } from "../registry/auth/administration.ts";
import { withoutSecret } from "../registry/auth/tokens.ts";
import type { TrustRule } from "../registry/domain/access/trust-rules.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";
import { isSafeUrl } from "../registry/domain/urls.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import { ApiClient, ApiError } from "./net/api-client.ts";
import { adminToken } from "./net/api-tokens.ts";
import { accessPortsOf } from "./private-workspace.ts";
import { commandActor, type LocalOptions, openWorkspace, type Workspace } from "./workspace.ts";

const ACCESS = "/api/v1/access";

// Checked only far enough to tell an answer from an error, or from another site's.
const list = <T>(): z.ZodType<T[]> => z.array(z.custom<T>());
const rule = z.custom<TrustRule>((json) => typeof (json as TrustRule | undefined)?.id === "number");

function remoteAdministration(api: ApiClient): Administration {
  return {
    tokens: () => api.json(`GET ${ACCESS}/tokens`, list()),
    createToken: (json) => api.json(`POST ${ACCESS}/tokens`, z.object({ token: z.string() }), { json }),
    revokeToken(name) {
      const id = encodeURIComponent(withoutSecret(name, nodeHasher));
      return api.json(`DELETE ${ACCESS}/tokens/${id}`, z.object({ revoked: z.number() }));
    },
    rules: () => api.json(`GET ${ACCESS}/rules`, list()),
    addRule: (json) => api.json(`POST ${ACCESS}/rules`, rule, { json }),
    removeRule: (id) => api.send(`DELETE ${ACCESS}/rules/${id}`),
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
  const tokens = adminToken("TOFU_REGISTRY_TOKEN");
  if (!isSafeUrl(url)) throw new RegistryError("invalid-input", "An admin token travels only over https. Use that.");
  const api = new ApiClient({ url, tokens, timeout: MINUTE });
  return work(admins.remote(api)).catch((error: unknown) => {
    // Wrong usage has the same exit status as it has locally.
    const isWrongUsage = error instanceof ApiError && error.httpStatus === 400;
    throw isWrongUsage ? new RegistryError("invalid-input", error.refusal?.message ?? error.message) : error;
  });
}

export function administer<T>(options: AdminOptions, work: (admin: Administration) => Promise<T>): Promise<T> {
  const local = (workspace: Workspace): Administration => administration(accessPortsOf(workspace), commandActor());
  return administerWith(options, { local, remote: remoteAdministration }, work);
}
