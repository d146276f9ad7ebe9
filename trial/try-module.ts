import { readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { HOST, useModule } from "../testkit/clients.ts";
import { type FileTree, readFileTree, treeDifferences } from "../testkit/file-tree.ts";
import { declarationProblems } from "./judge-declarations.ts";
import {
  callProblems,
  codeProblems,
  countProblems,
  folderListProblems,
  requiredIn,
  resourceProblems,
  snippetIn,
  snippetProblems,
} from "./judge-folder.ts";
import { admittedGaps, proseProblems } from "./judge-prose.ts";
import { Clone } from "./module-reference.ts";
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

const isExample = (folder: string): boolean => /^examples(\/|$)|^modules\/.+\/examples(\/|$)/.test(folder);

async function checkTabs({ registry }: Subject, clone: Clone, folder: string, path: string): Promise<void> {
  const declared = await clone.declared(folder);
  await registry.checkPage(`${path}?tab=inputs`, (html) => declarationProblems(html, "input", declared.variable));
  await registry.checkPage(`${path}?tab=outputs`, (html) => declarationProblems(html, "output", declared.output));
  await registry.checkPage(`${path}?tab=dependencies`, (html) => callProblems(html, declared));
  await registry.checkPage(`${path}?tab=resources`, (html) => resourceProblems(html, declared));
  if (!isExample(folder)) return;
  await registry.checkPage(`${path}?tab=code`, async (first) => {
    const pages = [first];
    while (pages.at(-1)?.includes('rel="next"'))
      pages.push(await registry.get(`${path}?tab=code&page=${pages.length + 1}`));
    return codeProblems(pages.join(""), (shown) => clone.code(folder, shown));
  });
}

async function checkPages(subject: Subject, clone: Clone): Promise<void> {
  const { session, registry, address, version } = subject;
  const pathOf = (folder: string): string =>
    posix.join("/modules", address, version, ...folder.split("/").map(encodeURIComponent));
  const folders = [".", ...clone.innerFolders()];
  const undecodable = folders
    .flatMap((folder) => clone.readme(folder) ?? [])
    .filter(({ text }) => text === undefined)
    .map(({ path }) => path);
  const required = new Map<string, number>();
  for (const folder of folders) required.set(pathOf(folder), requiredIn(await clone.declared(folder)).length);
  const snippets = session.folder(`snippets/${address}`);
  async function problemsOfFirstTab(html: string, folder: string): Promise<string[]> {
    const [declared, snippet] = [await clone.declared(folder), snippetIn(html)];
    const hasSubmodules = clone.innerFolders().some((other) => !isExample(other));
    const isMereRoot = folder === "." && hasSubmodules && Object.values(declared).every(({ size }) => size === 0);
    const source = isExample(folder) || isMereRoot ? undefined : folder === "." ? address : `${address}//${folder}`;
    if (snippet) writeFileSync(join(snippets, `in-${encodeURIComponent(folder)}.tf`), `${snippet}\n`);
    return [
      ...countProblems(html, declared),
      ...(folders.length > 1 ? folderListProblems(html, required) : []),
      ...(await snippetProblems(snippet, source, declared)),
    ];
  }
  for (const folder of folders) {
    await registry.checkPage(pathOf(folder), async (html) => [
      ...(folder === "." ? admittedGaps(html, undecodable) : []),
      ...proseProblems(html, clone.readme(folder)?.text ?? "", await clone.declared(folder)),
      ...(await problemsOfFirstTab(html, folder)),
    ]);
    await checkTabs(subject, clone, folder, pathOf(folder));
  }
  await session.check("snippets", async () => {
    await session.run("tofu", ["fmt", "-check", "-no-color"], { cwd: snippets, env: { CHECKPOINT_DISABLE: "1" } });
    return [];
  });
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
