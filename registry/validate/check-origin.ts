import { quoted } from "../domain/errors.ts";
import { isUploaded } from "../domain/package-entry.ts";
import type { ModuleVersion, PackageHeader } from "../domain/package-schema.ts";
import { errorAt, type Problem, warningAt } from "./finding.ts";

/** The crawler goes by `repository_host`, and clients by `repository`. */
export function hostProblems({ repository, repository_host: host, published }: PackageHeader): Problem[] {
  const actual = repository && URL.canParse(repository) ? new URL(repository).host : undefined;
  if (host === undefined || host === actual || published) return [];
  const [message, remedy] = actual
    ? [`It is ${quoted(host)}, and the repository is on ${actual}.`, `Write "${actual}", or correct the repository.`]
    : ["The file names a host, and no repository on it.", 'Add "repository" with its URL.'];
  return [errorAt("host-mismatch", "repository_host", message, remedy)];
}

export function moduleFieldsOfProvider(header: PackageHeader): Problem[] {
  return (["directory", "tag_prefix"] as const)
    .filter((field) => header[field] !== undefined)
    .map((field) => warningAt("unknown-field", field, `"${field}" has no effect on a provider.`, "Remove it."));
}

/** Whether the entry's fields agree on which tag and folder it is. */
export function monorepoProblems(header: PackageHeader, entry: ModuleVersion & { place: string }): Problem[] {
  const { version, commit, tag, directory, kept, kept_root = "", place } = entry;
  if (isUploaded(entry)) return [];
  const problems: Problem[] = [];
  if (tag !== undefined && !tag.endsWith(version)) {
    const message = `The tag ${quoted(tag)} does not end in the version ${quoted(version)}.`;
    problems.push(
      warningAt(
        "tag-mismatch",
        `${place}.tag`,
        message,
        "Write the tag's whole name, and as the version what follows its prefix.",
      ),
    );
  }
  if (kept && directory && !`/${kept_root}`.endsWith(`/${directory}`)) {
    const message = `The kept copy of ${version} is served from ${quoted(kept_root || ".")}, and a clone from ${quoted(directory)}.`;
    problems.push(errorAt("directory-mismatch", `${place}.kept_root`, message, "End kept_root in the directory."));
  }
  // An entry with a commit may be from before the module moved.
  const lacking = [header.directory && !directory && '"directory"', header.tag_prefix && !tag && '"tag"'].filter(
    Boolean,
  );
  if (!commit && lacking.length > 0) {
    const message = `${version} has no ${lacking.join(" or ")}, and the file's own directory and prefix apply only to versions that a crawl adds.`;
    problems.push(warningAt("incomplete-entry", place, message, "Add that, or remove the entry and run `crawl`."));
  }
  return problems;
}
