import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { HOST, requireProvider, THIS_PLATFORM } from "../testkit/clients.ts";
import { providerAssets } from "../testkit/releases.ts";
import type { FoundRepository } from "./find-repositories.ts";
import type { Releases } from "./hosts.ts";
import { admittedGaps, proseProblems } from "./judge-prose.ts";
import { providerPages, providerReadme } from "./provider-reference.ts";
import { linksIn, partOf, textOf } from "./read-page.ts";
import type { Subject } from "./subject.ts";
import { runTofu } from "./tofu.ts";

const programOf = ({ fullName }: FoundRepository, tag: string): Buffer =>
  Buffer.from(`${fullName} ${tag.replace(/^v/, "")}\n`);

/** A provider's zips are not in git, so each tag gets a small, unsigned release. */
export function releasesFor(found: FoundRepository, tags: readonly string[]): Releases {
  const [repository, platforms] = [basename(found.fullName), [THIS_PLATFORM]];
  const assetsOf = (version: string): Record<string, Uint8Array> =>
    providerAssets({ repository, version, platforms, binary: programOf(found, version) });
  return new Map(tags.filter((tag) => /^v?\d/.test(tag)).map((tag) => [tag, assetsOf(tag)]));
}

async function install(subject: Subject): Promise<string[]> {
  const { session, repository, address, tag, version } = subject;
  const project = session.folder("project");
  await runTofu(subject, project, requireProvider(`${HOST}/${address}`, version), "init");
  const folder = join(project, ".terraform/providers", HOST, address, version, THIS_PLATFORM);
  const program = readFileSync(join(folder, `${basename(repository.fullName)}_v${version}`));
  return program.equals(programOf(repository, tag)) ? [] : ["The program is not the one that was released."];
}

/** Follows the contents as a reader would. Each page names the file that it shows. */
async function checkDocs({ session, registry, repository, address, tag, version }: Subject): Promise<void> {
  const unseen = await providerPages(repository.gitDirectory, tag);
  let links: string[] = [];
  await registry.checkPage(`/providers/${address}/${version}/docs`, (html) => {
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
  const { session, registry, repository, address, tag, version } = subject;
  await session.check("install", () => install(subject));
  const readme = await providerReadme(repository.gitDirectory, tag);
  await registry.checkPage(`/providers/${address}/${version}`, (html) => proseProblems(html, readme ?? ""));
  await checkDocs(subject);
}
