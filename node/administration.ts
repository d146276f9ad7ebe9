import { type Administration, administration } from "../registry/admin/administration.ts";
import { adminServices } from "../registry/admin-services.ts";
import { type CoreParts, createCore } from "../registry/app.ts";
import { localAdmin } from "../registry/auth/admin/admins.ts";
import type { Principal } from "../registry/domain/access/grants.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";
import { isSafeUrl } from "../registry/domain/urls.ts";
import type { Progress } from "../registry/ports/runtime.ts";
import { type RegistrySettings, settingsOf } from "../registry/settings.ts";
import { ApiClient } from "./net/api-client.ts";
import { adminTokenOrLogin } from "./net/api-tokens.ts";
import { remoteAdministration } from "./remote-administration.ts";
import { openAdapters } from "./server/adapters.ts";
import { commandActor, type LocalOptions, openWorkspace, type Workspace } from "./workspace.ts";

/** A command's flags. Those that are a server's settings too apply only on this machine. */
export interface AdminOptions extends LocalOptions, Partial<Omit<RegistrySettings, keyof LocalOptions>> {
  registry?: string;
  /** Makes the data folder if it is missing. */
  create?: boolean;
  /** Ends long work on this machine. */
  signal?: AbortSignal;
  /** Told how far a crawl on this machine is. */
  onProgress?: Progress;
}

/** Runs work on the parts of a registry that a command opens, as its admin. */
export async function administerLocally<T>(
  workspace: Workspace,
  { signal, onProgress, ...flags }: Partial<AdminOptions>,
  work: (admin: Administration, core: CoreParts, principal: Principal) => Promise<T>,
): Promise<T> {
  // Only a server closes a registry by its variable, or has a port. Kubernetes may set the port's variable to a URL.
  const settings = settingsOf(process.env, { ...flags, private: false, port: 0 });
  await using adapters = await openAdapters(workspace, settings, signal, { isCommand: true, onProgress });
  const [core, principal] = [createCore(adapters, settings), localAdmin(commandActor())];
  return await work(administration(adminServices(core), principal), core, principal);
}

/** Works on this machine's state, or with `registry` on a running registry. */
export async function administer<T>(options: AdminOptions, work: (admin: Administration) => Promise<T>): Promise<T> {
  const { registry: url, data, state, create } = options;
  if (!url) {
    using workspace = await openWorkspace({ data, state, create });
    return await administerLocally(workspace, options, work);
  }
  const tokens = adminTokenOrLogin(url);
  if (!isSafeUrl(url)) throw new RegistryError("invalid-input", "An admin token travels only over https. Use that.");
  return work(remoteAdministration(new ApiClient({ url, tokens, timeout: MINUTE })));
}
