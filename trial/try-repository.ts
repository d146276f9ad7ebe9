import { formatAddress } from "../registry/domain/address.ts";
import { installableAddressOf, parseRepositoryName } from "../registry/domain/repository.ts";
import { DiskRepo } from "../testkit/github/disk-repo.ts";
import type { GitHub } from "../testkit/github/index.ts";
import type { FoundRepository } from "./find-repositories.ts";
import { installsFromClone } from "./judge-refusal.ts";
import { Registry } from "./registry.ts";
import type { Session } from "./session.ts";
import { releaseTags, type Subject, versionOf } from "./subject.ts";
import type { Row } from "./table.ts";
import { tryModule } from "./try-module.ts";
import { attachReleases, tryProvider } from "./try-provider.ts";

/** A module's version may be missing only if its clone does not install either. */
async function unlisted(subject: Subject, path: string, tags: string[]): Promise<string[]> {
  const answer = JSON.parse(await subject.registry.get(`/v1${path}/versions`));
  const entries: { version: string }[] = answer.versions ?? answer.modules[0].versions;
  const listed = new Set(entries.map(({ version }) => version));
  const problems: string[] = [];
  for (const tag of tags.filter((name) => !listed.has(versionOf(name)))) {
    if (!answer.modules || (await installsFromClone(subject, tag))) problems.push(`${versionOf(tag)} is not listed.`);
  }
  return problems;
}

/** Never throws: whatever goes wrong is in the row. */
export async function tryRepository(
  github: GitHub,
  { fullName, gitDirectory }: FoundRepository,
  session: Session,
): Promise<Row> {
  const registry = new Registry(session, github);
  const facts: Pick<Row, "tag" | "versions" | "url"> = { versions: 0 };
  async function work(): Promise<string[]> {
    const address = installableAddressOf(parseRepositoryName(fullName, github.url));
    const repo = await DiskRepo.open(github.site.model, fullName, gitDirectory);
    const tags = releaseTags(repo.tags());
    const tag = tags.at(-1)?.name;
    if (!tag) return ["It has no tag such as v1.2.3."];
    Object.assign(facts, { tag, versions: tags.length });
    if (address.kind === "provider") attachReleases(repo);

    const warnings = await registry.crawl(address, `${github.url}/${fullName}`);
    session.problems.push(...warnings.map((warning) => `crawl: ${warning}`));
    await registry.serve();
    const subject: Subject = { session, registry, repo, tag, address: formatAddress(address) };
    const path = `/${address.kind}s/${subject.address}`;
    facts.url = registry.url + path;
    const names = tags.map(({ name }) => name);
    await session.check("versions", () => unlisted(subject, path, names));
    for (const page of [path, `${path}/versions`, `${path}/status`]) {
      await registry.checkPage(page, (html) => (html.includes(versionOf(tag)) ? [] : [`It does not name ${tag}.`]));
    }
    await (address.kind === "provider" ? tryProvider(subject) : tryModule(subject));
    return registry.serverErrors();
  }
  await session.check("trial", work);
  const { pages, seconds, problems } = session;
  return { fullName, ...facts, pages, seconds, megabytes: registry.peakMegabytes(), problems: [...problems] };
}
