import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { maxBy } from "es-toolkit";
import { isProviderDoc, isReadme, placeOfFile } from "../../registry/docs/doc-files.ts";
import { packProviderDocs } from "../../registry/docs/pack-docs.ts";
import type { SourceFiles } from "../../registry/docs/source-files.ts";
import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { pathIn } from "../../registry/domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { isFolder, pathWithin } from "../paths.ts";
import { GitIgnores, repositoryAbove } from "./git-ignores.ts";

/** A provider's own folder has one of these. */
const PROJECT_FILES = ["go.mod", ".goreleaser.yml", ".goreleaser.yaml", "terraform-registry-manifest.json"];

/** Where each file is, by its path in the archive. */
type Locations = [path: string, location: string][];

export interface LocalDocs {
  folder: string;
  /** Whether the user named the folder. */
  isNamed: boolean;
  archive: Bytes;
  paths: string[];
  /** What was left out, and why. */
  notes: string[];
}

/** A docs folder's pages, as if it were at `path`. No link is followed. */
function pagesIn(folder: string, path: string): Locations {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry): Locations => {
    const [inner, location] = [pathIn(path, entry.name), join(folder, entry.name)];
    // Only a folder that could hold a page is entered.
    if (entry.isDirectory()) return isProviderDoc(`${inner}/page.md`) ? pagesIn(location, inner) : [];
    return entry.isFile() && isProviderDoc(inner) ? [[inner, location]] : [];
  });
}

/** The README, and the fuller of the two docs folders. */
function docsOfProject(project: string): Locations {
  const folders = ["docs", "website/docs"].map((path) => {
    const folder = join(project, path);
    return isFolder(folder) && realpathSync(folder) === folder ? pagesIn(folder, path) : [];
  });
  // A folder above the release may be closed to this user.
  const readmes = (unlessThrown(() => readdirSync(project, { withFileTypes: true })) ?? []).filter(
    (one) => one.isFile() && isReadme(one.name),
  );
  const pages = maxBy(folders, (found) => found.filter(([path]) => placeOfFile(path, false)).length) ?? [];
  return [...readmes.map(({ name }): Locations[number] => [name, join(project, name)]), ...pages];
}

const hasPages = (files: Locations): boolean => files.some(([path]) => placeOfFile(path, false));

/** Any project may have an index and guides. */
const describesProvider = (files: Locations): boolean =>
  files.some(([path]) => !["overview", "guides", undefined].includes(placeOfFile(path, false)?.category));

/** The provider's folder, at or above goreleaser's. That of another project around it must not be taken for it. */
function projectOf(dist: string): string | undefined {
  const top = repositoryAbove(dist) ?? dirname(dist);
  for (let folder = dist; ; folder = dirname(folder)) {
    const isProject = folder !== dist && PROJECT_FILES.some((name) => existsSync(join(folder, name)));
    if (describesProvider(docsOfProject(folder)) || (isProject && folder === dirname(dist))) return folder;
    if (isProject || folder === top) return undefined;
  }
}

async function pack(folder: string, found: Locations, { isNamed = false } = {}): Promise<LocalDocs> {
  const top = repositoryAbove(folder) ?? folder;
  const git = new GitIgnores(top, pathWithin(top, folder) ?? "");
  const ignored = new Set(isNamed ? [] : found.filter(([, location]) => git.has(pathWithin(top, location) ?? "")));
  async function* files(): SourceFiles {
    for (const [path, location] of found.filter((file) => !ignored.has(file)).sort(([a], [b]) => (a < b ? -1 : 1)))
      yield { path, size: lstatSync(location).size, read: () => readFile(location) };
  }
  const packed = packProviderDocs(files());
  const archive = await readAll(packed.archive, UPLOAD_LIMITS.requestBytes, "The archive of the docs");
  const examples = [...ignored].slice(0, 3).map(([path]) => path);
  const unsent = `Git ignores ${ignored.size} of the docs' files, such as ${examples.join(", ")}. To send them, name their folder with --docs-dir.`;
  return {
    folder,
    isNamed,
    archive,
    paths: packed.paths,
    notes: [...packed.notes, ...(ignored.size > 0 ? [unsent] : [])],
  };
}

/** The docs of the provider whose release is in `dist`, less what git ignores. */
export async function findLocalDocs(dist: string): Promise<LocalDocs | undefined> {
  const project = projectOf(realpathSync(dist));
  return project === undefined ? undefined : pack(project, docsOfProject(project));
}

/** `name` is a provider's folder, or its docs folder. */
export async function namedLocalDocs(name: string): Promise<LocalDocs> {
  const remedy = "Name the folder with index.md and resources/, or the one that holds docs/ and the README.";
  if (!isFolder(name)) throw new RegistryError("not-found", `--docs-dir names ${name}, which is no folder. ${remedy}`);
  const folder = realpathSync(name);
  const [asProject, asDocs] = [docsOfProject(folder), pagesIn(folder, "docs")];
  const docs = await pack(folder, !hasPages(asProject) && hasPages(asDocs) ? asDocs : asProject, { isNamed: true });
  if (docs.paths.length > 0) return docs;
  throw new RegistryError("invalid-file", docs.notes[0] ?? `${name} has no docs. ${remedy}`);
}
