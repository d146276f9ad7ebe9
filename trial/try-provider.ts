import { readFileSync } from "node:fs";
import { join } from "node:path";
import { HOST, requireProvider, THIS_PLATFORM } from "../testkit/clients.ts";
import type { DiskRepo } from "../testkit/github/disk-repo.ts";
import { providerAssets } from "../testkit/releases.ts";
import { admittedGaps, proseProblems } from "./judge-prose.ts";
import { providerPages, providerReadme } from "./provider-reference.ts";
import { linksIn, partOf, textOf } from "./read-page.ts";
import { type Subject, versionOf } from "./subject.ts";
import { runTofu } from "./tofu.ts";

const programOf = (repo: DiskRepo, tag: string): Buffer => Buffer.from(`${repo.fullName} ${versionOf(tag)}\n`);

/** A provider's zips are not in git, so each tag gets a small, unsigned release. */
export function attachReleases(repo: DiskRepo): void {
  for (const tag of repo.tags().filter(({ name }) => /^v?\d/.test(name))) {
    const binary = programOf(repo, tag.name);
    repo.release(tag, providerAssets({ repository: repo.name, version: tag.name, platforms: [THIS_PLATFORM], binary }));
  }
}

async function install(subject: Subject): Promise<string[]> {
  const { session, repo, address, tag } = subject;
  const [project, version] = [session.folder("project"), versionOf(tag)];
  await runTofu(subject, project, requireProvider(`${HOST}/${address}`, version), "init");
  const folder = join(project, ".terraform/providers", HOST, address, version, THIS_PLATFORM);
  const program = readFileSync(join(folder, `${repo.name}_v${version}`));
  return program.equals(programOf(repo, tag)) ? [] : ["The program is not the one that was released."];
}

/** Follows the contents as a reader would. Each page names the file that it shows. */
async function checkDocs({ session, registry, repo, address, tag }: Subject): Promise<void> {
  const unseen = await providerPages(repo.gitDirectory(), tag);
  let links: string[] = [];
  await registry.checkPage(`/providers/${address}/${versionOf(tag)}/docs`, (html) => {
    links = linksIn(partOf(html, '<nav aria-label="Docs">', "</nav>"));
    return admittedGaps(html);
  });
  for (const link of links) {
    await registry.checkPage(link, (html) => {
      const path = textOf(partOf(html, '<p class="origin">', "</a>") ?? "").trim();
      const source = unseen.get(path);
      unseen.delete(path);
      return source === undefined ? [`It shows "${path}", which is no page.`] : proseProblems(html, source);
    });
  }
  await session.check("docs", async () => [...unseen.keys()].map((path) => `${path} is not shown.`));
}

export async function tryProvider(subject: Subject): Promise<void> {
  const { session, registry, repo, address, tag } = subject;
  await session.check("install", () => install(subject));
  const readme = await providerReadme(repo.gitDirectory(), tag);
  await registry.checkPage(`/providers/${address}/${versionOf(tag)}`, (html) => proseProblems(html, readme ?? ""));
  await checkDocs(subject);
}
