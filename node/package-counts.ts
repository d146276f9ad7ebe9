import type { IndexTotals } from "../registry/ports/tree-index.ts";
import { combinedTotals } from "../registry/status/combined-figures.ts";

/** The whole registry's, with how many of its packages are private. */
export type PackageCounts = IndexTotals & { privatePackages: number };

export function packageCounts(shared: IndexTotals, own: IndexTotals | undefined): PackageCounts {
  return { ...combinedTotals(own ? [shared, own] : [shared]), privatePackages: own ? own.providers + own.modules : 0 };
}

export function describeCounts({ providers, modules, privatePackages }: PackageCounts): string {
  return `${providers} providers and ${modules} modules${privatePackages > 0 ? ` (${privatePackages} private)` : ""}`;
}

/** A sentence to follow a count of packages, where the count alone would mislead. */
export function remarkOn({ providers, modules, invalidFiles }: IndexTotals, dataFolder: string): string {
  if (invalidFiles > 0) return ` ${invalidFiles} files are invalid: \`validate\` says why.`;
  if (providers + modules > 0) return "";
  return ` ${dataFolder} holds no package: \`add\` one, or name another folder with --data.`;
}
