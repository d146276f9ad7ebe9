import { type Administration, administration } from "../registry/auth/administration.ts";
import { ApiClient, ApiError } from "../registry/client/api-client.ts";
import { remoteAdministration } from "../registry/client/remote-administration.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";
import { isSafeUrl } from "../registry/domain/urls.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import { adminToken } from "./net/api-tokens.ts";
import { networkFault } from "./net/network-faults.ts";
import { accessPortsOf, placementOf } from "./private-workspace.ts";
import { commandActor, type LocalOptions, openWorkspace, type Workspace } from "./workspace.ts";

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
  const api = new ApiClient({ url, tokens, explainFault: networkFault, timeout: MINUTE });
  return work(remoteAdministration(api, nodeHasher)).catch((error: unknown) => {
    // Wrong usage has the same exit status as it has locally.
    const isWrongUsage = error instanceof ApiError && error.httpStatus === 400;
    throw isWrongUsage ? new RegistryError("invalid-input", error.refusal?.message ?? error.message) : error;
  });
}
