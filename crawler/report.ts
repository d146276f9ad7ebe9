import { formatAddress } from "../registry/domain/address.ts";
import { messageOf } from "../registry/domain/errors.ts";
import { compareVersions } from "../registry/domain/version.ts";
import type { Log } from "../registry/ports/runtime.ts";
import type { PackageOutcome } from "./crawl-package.ts";

/** A first crawl can add thousands of versions to one package. */
const LINES_PER_ACTION = 20;

const WORDS: Record<string, { level: "info" | "warn"; verb: string }> = {
  "version-added": { level: "info", verb: "listed" },
  "version-held": { level: "info", verb: "held for approval" },
  "version-refused": { level: "warn", verb: "refused" },
  "version-withdrawn": { level: "warn", verb: "withdrawn" },
  "version-restored": { level: "info", verb: "listed again" },
  "version-updated": { level: "info", verb: "updated" },
  "repository-moved": { level: "info", verb: "repository moved" },
};

export function reportOutcome(log: Log, { address, changes, error, isInterrupted }: PackageOutcome): void {
  const name = formatAddress(address);
  for (const [action, { level, verb }] of Object.entries(WORDS)) {
    const matching = changes.filter((change) => change.action === action);
    // The first sweep of an imported tree pins every version of every module.
    const shown = action === "version-updated" && matching.length > 1 ? 0 : LINES_PER_ACTION;
    matching.sort((a, b) => compareVersions(b.version ?? "", a.version ?? ""));
    for (const { version, detail } of matching.slice(0, shown)) {
      const why = detail && action !== "version-updated" ? `: ${detail}` : "";
      log[level](`${name}${version ? ` ${version}` : ""} ${verb}${why}`, { package: name, version, action });
    }
    const more = matching.length - shown;
    if (more > 0)
      log[level](`${name}: ${more} ${shown > 0 ? "more " : ""}versions ${verb}`, {
        package: name,
        action,
        count: more,
      });
  }
  if (error !== undefined && !isInterrupted) log.error(`${name}: ${messageOf(error)}`, { package: name });
}
