import type { IndexTotals } from "../registry/ports/tree-index.ts";
import { combinedTotals } from "../registry/status/combined-figures.ts";
import { openMirrorFolders } from "../registry/storage/node/mirror-folders.ts";
import type { Workspace } from "./workspace.ts";

/** The whole registry's, with how many of its packages are private. */
export type PackageCounts = IndexTotals & { privatePackages: number };

export function packageCounts(shared: IndexTotals, own: IndexTotals | undefined): PackageCounts {
  return { ...combinedTotals(own ? [shared, own] : [shared]), privatePackages: own ? own.providers + own.modules : 0 };
}

export function describeCounts({ providers, modules, privatePackages }: PackageCounts): string {
  return `${providers} providers and ${modules} modules${privatePackages > 0 ? ` (${privatePackages} private)` : ""}`;
}

/** A sentence to follow a count of packages, where the count alone would mislead. */
export async function remarkOn(totals: IndexTotals, { dataFolder, state }: Workspace): Promise<string> {
  if (totals.invalidFiles > 0) return ` ${totals.invalidFiles} files are invalid: \`validate\` says why.`;
  const hosts = await openMirrorFolders(state.folder).hosts();
  if (hosts.length > 0) return ` What is stored from ${hosts.join(" and ")} is not counted.`;
  if (totals.providers + totals.modules > 0) return "";
  return ` ${dataFolder} holds no package: \`add\` one, or name another folder with --data.`;
}
