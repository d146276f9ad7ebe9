import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { ModuleAddress } from "../../registry/domain/address.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { isInside } from "../../registry/domain/modules/module-paths.ts";
import { versionInTag } from "../../registry/domain/monorepo.ts";
import { requireAddressable } from "../../registry/domain/publication.ts";
import { canonicalVersion, distinctVersions, nameVersions } from "../../registry/domain/version.ts";
import { isFolder, pathWithin, temporaryFolder } from "../paths.ts";
import { listModuleFiles, packModule } from "../publish/pack-module.ts";
import { type PublishOptions, uploadFields } from "../publish/publish.ts";
import { openScratch } from "../scratch.ts";
import { importModules, type PackedModule } from "./import-modules.ts";
import { ImportRun, type RunOptions } from "./import-run.ts";
import { type LocalClone, openClone, type Tag } from "./local-clone.ts";
import { withDestination } from "./open-destination.ts";
import { printReport, type Verdict } from "./report.ts";

export interface TagFlags extends PublishOptions, RunOptions {
  directory?: string;
  tagPrefix?: string;
}

type VersionTag = Tag & { version: string };

/** One tag for each version, and what there is to say about the others. */
function chooseTags({ tags, isShallow }: LocalClone, prefix = ""): { chosen: VersionTag[]; notes: string[] } {
  const spelled = tags.flatMap((tag) => {
    const version = versionInTag(tag.name, prefix);
    return version ? [{ ...tag, version }] : [];
  });
  const byVersion = distinctVersions(spelled);
  const names = (some: readonly Tag[]): string => nameVersions(some.map(({ name }) => name));
  const shallow = "The clone is shallow, and may lack tags. `git fetch --unshallow --tags` gets them all.";
  if (byVersion.size === 0) {
    const remedy =
      tags.length > 0
        ? `It has ${names(tags)}. Name the text before the version with --tag-prefix.`
        : "Run `git fetch --tags`.";
    throw new RegistryError("not-found", `The clone has no tag like ${prefix}v1.2.3. ${isShallow ? shallow : remedy}`);
  }
  const others = tags.filter(({ name }) => name.startsWith(prefix) && !versionInTag(name, prefix));
  const rivals = spelled.filter((tag) => byVersion.get(canonicalVersion(tag.version) ?? "")?.commit !== tag.commit);
  const notes = [
    isShallow && shallow,
    others.length > 0 && `These tags are not like ${prefix}v1.2.3, and were left out: ${names(others)}.`,
    rivals.length > 0 &&
      `Another tag names the same version as each of these, and was taken instead: ${names(rivals)}.`,
  ];
  return {
    chosen: Array.from(byVersion, ([version, tag]) => ({ ...tag, version })),
    notes: notes.filter((note) => note !== false),
  };
}

/** Throws if one of these paths is in a submodule that could not be fetched. */
function requireSubmodules(missing: ReadonlyMap<string, string>, paths: readonly string[]): void {
  for (const [submodule, why] of missing) {
    if (paths.some((path) => isInside(path, submodule)))
      throw new RegistryError("upstream-unavailable", `git cannot fetch the submodule ${quoted(submodule)} (${why}).`);
  }
}

async function packTag(
  clone: LocalClone,
  tag: Tag,
  directory: string,
  scratch: string,
): Promise<PackedModule | Verdict> {
  if (!tag.commit) return { outcome: "refused", reason: "Its tag points at no commit." };
  using checkout = temporaryFolder(join(realpathSync(scratch), "tag-"));
  const missing = await clone.checkOut(tag.commit, checkout.path, join(scratch, "lfs"));
  requireSubmodules(missing, [directory]);
  const folder = join(checkout.path, directory);
  if (!isFolder(folder)) return { outcome: "skipped", reason: `Its commit has no folder ${directory}.` };
  if (pathWithin(checkout.path, realpathSync(folder)) === undefined)
    return { outcome: "refused", reason: `${directory} is a link that leads out of the repository.` };
  try {
    // An old tag cannot be given a link to what its module reads.
    const module = listModuleFiles(folder, [], { withFilesRead: true });
    requireSubmodules(missing, module.reached);
    const notes = module.leftOut.map(
      (path) => `${path} is left out: it is a link that leads to no file of the module.`,
    );
    return { archive: await packModule(module), root: module.root, released: tag.time, notes };
  } catch (error) {
    if (!(error instanceof RegistryError)) throw error;
    // A call or a link may lead into any of them.
    if (error.code === "invalid-file") requireSubmodules(missing, [...missing.keys()]);
    throw new RegistryError(error.code, error.message.replaceAll(checkout.path, "the repository"));
  }
}

/** Publishes what a checkout of each version's tag holds. Returns whether all of them are there now. */
export async function publishAllTags(folder: string, address: ModuleAddress, flags: TagFlags): Promise<boolean> {
  requireAddressable(address);
  const clone = await openClone(folder);
  const directory = flags.directory ?? clone.prefix;
  if (clone.prefix && directory !== clone.prefix) {
    const remedy = "--directory is from the repository's root, so name that as the folder.";
    throw new RegistryError("invalid-input", `${folder} is ${quoted(clone.prefix)} in its repository. ${remedy}`);
  }
  const { chosen, notes } = chooseTags(clone, flags.tagPrefix);
  const { source } = uploadFields(flags);
  using scratch = openScratch();
  return await withDestination(flags, async (destination, admin) => {
    const run = new ImportRun(destination, admin, flags);
    const into = await run.open(address, `the tags of ${folder === "." ? "this clone" : folder}`);
    if (into) {
      into.report.notes.push(...notes);
      await importModules(into, chosen, async (tag) => ({
        from: `the tag ${tag.name}${directory && `, in ${directory}`}`,
        revision: tag.commit,
        source,
        pack: () => packTag(clone, tag, directory, scratch.folder),
      }));
      if (into.report.versions.every(({ outcome, version }) => outcome === "skipped" && !into.held(version)))
        into.report.problem = `No tag has the folder ${directory}. Check --directory and --tag-prefix.`;
    }
    return printReport(run.reports, flags.dryRun);
  });
}
