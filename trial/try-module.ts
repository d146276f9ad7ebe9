import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { HOST, useModule } from "../testkit/clients.ts";
import { type FileTree, readFileTree, treeDifferences } from "../testkit/file-tree.ts";
import { declarationProblems } from "./judge-declarations.ts";
import { admittedGaps, proseProblems } from "./judge-prose.ts";
import { Clone } from "./module-reference.ts";
import { linksIn, partOf } from "./read-page.ts";
import type { Subject } from "./subject.ts";
import { runTofu } from "./tofu.ts";

/**
 * Tofu downloads the whole package whichever folder is called, but follows the calls of that folder alone. `top` is
 * the folder to read, as seen from the module's.
 */
async function install(subject: Subject, clone: Clone, top = "."): Promise<FileTree> {
  const { session, address, version } = subject;
  const folder = await clone.selfContainedFolder();
  const project = session.folder(`projects/${address}`);
  const source = `${HOST}/${address}${folder === "." ? "" : `//${folder}`}`;
  await runTofu(subject, project, useModule(source, version), "get");
  const records: { Key: string; Dir: string }[] = JSON.parse(
    readFileSync(join(project, ".terraform/modules/modules.json"), "utf8"),
  ).Modules;
  const installed = records.find(({ Key }) => Key === "under_test");
  if (!installed) throw new Error("tofu recorded no module.");
  return readFileTree(join(project, installed.Dir, posix.relative(folder, "."), top), { followsLinks: true });
}

async function checkPages({ registry, address, version }: Subject, clone: Clone): Promise<void> {
  const pathOf = (folder: string): string =>
    posix.join("/modules", address, version, ...folder.split("/").map(encodeURIComponent));
  function unlinked(html: string): string[] {
    const sections = ["submodules", "examples"].map((id) => partOf(html, `<section id="${id}">`, "</section>"));
    const links = new Set(sections.flatMap(linksIn));
    return clone.innerFolders().flatMap((folder) => (links.has(pathOf(folder)) ? [] : `It does not list ${folder}.`));
  }
  const folders = [".", ...clone.innerFolders()];
  const undecodable = folders
    .flatMap((folder) => clone.readme(folder) ?? [])
    .filter(({ text }) => text === undefined)
    .map(({ path }) => path);
  for (const folder of folders) {
    await registry.checkPage(pathOf(folder), async (html) => [
      ...(folder === "." ? [...admittedGaps(html, undecodable), ...unlinked(html)] : []),
      ...proseProblems(html, clone.readme(folder)?.text ?? "", await clone.declared(folder)),
      ...(await declarationProblems(html, await clone.declared(folder))),
    ]);
  }
}

/** Installs a module and opens its pages: as it was crawled, and then as an upload. */
export async function tryModule(crawled: Subject): Promise<void> {
  const { session, registry, repository, tag, version, directory } = crawled;
  const clone = await Clone.of(repository.gitDirectory, tag, session.folder("clone"), directory);
  await session.check("install", async () =>
    treeDifferences(
      await install(crawled, clone, posix.relative(directory, ".")),
      readFileTree(clone.root, { followsLinks: true }),
    ),
  );
  await checkPages(crawled, clone);

  const uploaded = { ...crawled, address: `uploaded-${crawled.address}` };
  await session.check("upload", async () => {
    await registry.publish(clone.location, uploaded.address, version);
    await checkPages(uploaded, clone);
    return treeDifferences(await install(uploaded, clone), await clone.uploadedFiles());
  });
}
