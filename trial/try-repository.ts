import { basename, dirname } from "node:path";
import { type Address, formatAddress, parseAddress } from "../registry/domain/address.ts";
import { installableAddressOf } from "../registry/domain/repository.ts";
import type { FoundRepository } from "./find-repositories.ts";
import { type Host, tagsIn } from "./hosts.ts";
import { HostLinks } from "./judge-links.ts";
import { installsFromClone } from "./judge-refusal.ts";
import { Registry } from "./registry.ts";
import type { Session } from "./session.ts";
import { type Part, type Release, releasesAmong, type Subject } from "./subject.ts";
import type { Row } from "./table.ts";
import { tryModule } from "./try-module.ts";
import { releasesFor, tryProvider } from "./try-provider.ts";

/** A module's version may be missing only if its clone does not install either. No other module's may be listed. */
async function listingProblems(subject: Subject, path: string, releases: Release[], part?: Part): Promise<string[]> {
  const answer = JSON.parse(await subject.registry.get(`/v1${path}/versions`));
  const entries: { version: string }[] = answer.versions ?? answer.modules[0].versions;
  const listed = new Set(entries.map(({ version }) => version));
  const problems: string[] = [];
  for (const { tag, version } of releases.filter(({ version }) => !listed.has(version))) {
    if (!answer.modules || (await installsFromClone(subject, tag))) problems.push(`${version} is not listed.`);
  }
  const tagged = new Set(releases.map(({ version }) => version));
  const strays = part ? [...listed].filter((version) => /^[\d.]+$/.test(version) && !tagged.has(version)) : [];
  return [...problems, ...strays.map((version) => `${version} is listed, and has no tag with the prefix.`)];
}

function addressFor({ fullName }: FoundRepository, part: Part | undefined): Address {
  const [owner, name] = [dirname(fullName), basename(fullName)];
  return part ? parseAddress(`${owner}/${basename(part.directory)}/any`) : installableAddressOf({ owner, name });
}

/** A monorepo is put on the host once for all its modules. */
const placed = new WeakSet<FoundRepository>();

/** Never throws: whatever goes wrong is in the row. */
export async function tryRepository(
  host: Host,
  repository: FoundRepository,
  session: Session,
  part?: Part,
): Promise<Row> {
  const { fullName, gitDirectory } = repository;
  const registry = new Registry(session, host);
  const facts: Pick<Row, "tag" | "versions" | "url"> = { versions: 0 };
  async function work(): Promise<string[]> {
    const address = addressFor(repository, part);
    const tags = await tagsIn(gitDirectory);
    const releases = releasesAmong(tags, part?.tagPrefix);
    const newest = releases.at(-1);
    if (!newest) return [`It has no tag such as ${part?.tagPrefix ?? ""}v1.2.3.`];
    Object.assign(facts, { tag: newest.tag, versions: releases.length });
    if (!placed.has(repository))
      await host.put(repository, address.kind === "provider" ? releasesFor(repository, tags) : new Map());
    placed.add(repository);

    const url = `${host.url}/${fullName}`;
    if (host.hasPages) registry.hostLinks = await HostLinks.of(url, gitDirectory, newest.tag);
    const warnings = await registry.crawl(address, url, part);
    session.problems.push(...warnings.map((warning) => `crawl: ${warning}`));
    await registry.serve();
    const directory = part?.directory ?? ".";
    const subject: Subject = { session, registry, repository, directory, ...newest, address: formatAddress(address) };
    const path = `/${address.kind}s/${subject.address}`;
    facts.url = registry.url + path;
    await session.check("versions", () => listingProblems(subject, path, releases, part));
    for (const page of [path, `${path}/versions`, `${path}/status`]) {
      await registry.checkPage(page, (html) =>
        html.includes(newest.version) ? [] : [`It does not name ${newest.tag}.`],
      );
    }
    await (address.kind === "provider" ? tryProvider(subject) : tryModule(subject));
    return registry.serverErrors();
  }
  await session.check("trial", work);
  const { pages, seconds, problems } = session;
  const name = part ? `${fullName}//${part.directory}` : fullName;
  return { fullName: name, ...facts, pages, seconds, megabytes: registry.peakMegabytes(), problems: [...problems] };
}
