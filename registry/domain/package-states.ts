import type { PackageFile } from "./package-file.ts";

/** What a package's file alone shows: that it has a deprecation, or a version in that state. */
export const FILE_STATES = ["deprecated", "pending", "rejected", "refused", "withdrawn", "deleted"] as const;
export type FileState = (typeof FILE_STATES)[number];

/** `listed` has a version that installs and `empty` has none. `failing` is about its crawl, `invalid` its file, and `denied` a mirror rule. */
export const PACKAGE_STATES = ["listed", "empty", ...FILE_STATES, "failing", "invalid", "denied"] as const;
export type PackageState = (typeof PACKAGE_STATES)[number];

/** Beside a package's name, "deleted" alone would read as said of the package. */
export function labelOfState(state: PackageState): string {
  if (state === "deprecated") return "deprecations";
  return state === "denied" || FILE_STATES.some((one) => one === state) ? `${state} versions` : state;
}

/** Undefined for none, which is the usual case. */
export function statesOfFile({ versions, versions_errors, deprecations }: PackageFile): FileState[] | undefined {
  const found = new Set<string>();
  if (deprecations?.length) found.add("deprecated");
  if (versions_errors.length > 0) found.add("refused");
  for (const { withdrawn, approval } of versions) {
    if (withdrawn) found.add(withdrawn.deleted ? "deleted" : "withdrawn");
    else if (approval && approval.state !== "approved") found.add(approval.state);
  }
  return found.size > 0 ? FILE_STATES.filter((state) => found.has(state)) : undefined;
}
