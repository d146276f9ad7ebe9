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
import { accessPortsOf, placementOf } from "./private-workspace.ts";
import { commandActor, type LocalOptions, openWorkspace, type Workspace } from "./workspace.ts";

const ACCESS = "/api/v1/access";

// Checked only far enough to tell an answer from an error, or from another site's.
const list = <T>(): z.ZodType<T[]> => z.array(z.custom<T>());
const rule = z.custom<TrustRule>((json) => typeof (json as TrustRule | undefined)?.id === "number");

export function remoteAdministration(api: ApiClient): Administration {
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
    privateNamespaces: () => api.json(`GET ${ACCESS}/namespaces`, list()),
    makePrivate: (namespace) => api.send(`PUT ${ACCESS}/namespaces/${namespace}`),
    makePublic: (namespace) => api.send(`DELETE ${ACCESS}/namespaces/${namespace}`),
  };
}

type Work<T> = (admin: Administration) => Promise<T>;

export async function administerWorkspace<T>(workspace: Workspace, work: Work<T>): Promise<T> {
  return work(administration(accessPortsOf(workspace), await placementOf(workspace), commandActor()));
}

/** Works on this machine's state, or with `registry` on a running registry. */
export async function administer<T>(options: LocalOptions & { registry?: string }, work: Work<T>): Promise<T> {
  const url = options.registry;
  if (!url) {
    using workspace = await openWorkspace(options);
    return await administerWorkspace(workspace, work);
  }
  const tokens = adminToken("TOFU_REGISTRY_TOKEN");
  if (!isSafeUrl(url)) throw new RegistryError("invalid-input", "An admin token travels only over https. Use that.");
  const api = new ApiClient({ url, tokens, timeout: MINUTE });
  return work(remoteAdministration(api)).catch((error: unknown) => {
    // Wrong usage has the same exit status as it has locally.
    const isWrongUsage = error instanceof ApiError && error.httpStatus === 400;
    throw isWrongUsage ? new RegistryError("invalid-input", error.refusal?.message ?? error.message) : error;
  });
}
