import { createCore } from "../../registry/app.ts";
import { collectGarbage, type GarbageOptions, type GarbageReport } from "../../registry/mirror/collect-garbage.ts";
import type { RegistrySettings } from "../../registry/settings.ts";
import type { Workspace } from "../workspace.ts";
import { openAdapters } from "./adapters.ts";
import { mirrorCaches } from "./jobs.ts";
/** What `gc` does. */
export async function collectMirrorGarbage(
  workspace: Workspace,
  settings: RegistrySettings,
  options: GarbageOptions,
): Promise<GarbageReport> {
  await using adapters = await openAdapters(workspace, settings);
  const caches = await mirrorCaches(createCore(adapters, { ...settings, private: false }));
  return await collectGarbage(workspace.ports.hasher, caches, options);
}
