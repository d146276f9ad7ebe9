import { formatAddress } from "../../registry/domain/address.ts";
import { ownerOf } from "../../registry/domain/aliases.ts";
import { bannedVersions } from "../../registry/domain/blacklist.ts";
import { parseJson } from "../../registry/domain/json-file.ts";
import { readPackageHeader } from "../../registry/domain/package-file.ts";
import type { PackageHeader } from "../../registry/domain/package-schema.ts";
import { keyFolder, namespacePath, packagePath } from "../../registry/domain/tree-paths.ts";
import type { CrawlRecord } from "../../registry/ports/crawl-store.ts";
import { listAll } from "../../registry/ports/tree.ts";
import { type Origin, originOf } from "../locate.ts";
import { digestOf, type Run } from "../run.ts";
import type { ProbeResult } from "../sources/model.ts";
import type { PlannedPackage } from "./sweep-plan.ts";

/** What a sweep knows about a package without visiting it. */
export interface Subject extends PlannedPackage {
  record: CrawlRecord;
  probe?: ProbeResult;
  /** Undefined when the file is invalid, or the package is not crawled. */
  origin?: Origin;
  stamp?: string;
  /** The stamps of the key files that might apply. */
  keys: string;
}

async function subjectOf(run: Run, planned: PlannedPackage, record: CrawlRecord): Promise<Subject> {
  const { tree } = run.ports;
  const { address } = planned;
  const owner = ownerOf(address.namespace, run.settings.aliases);
  const keyFiles = address.kind === "provider" ? await listAll(tree, keyFolder(owner)) : [];
  const decisions = keyFiles.length > 0 ? await tree.read(namespacePath(owner)).catch(() => undefined) : undefined;
  const keys = [...keyFiles, ...(decisions ? [decisions] : [])].map(({ stamp }) => stamp).join();
  try {
    const content = await tree.read(packagePath(address));
    const header: PackageHeader = readPackageHeader(content && parseJson(content.bytes));
    return { ...planned, record, keys, stamp: content?.stamp, origin: originOf(run, address, header) };
  } catch {
    // The visit will say what is wrong with the file.
    return { ...planned, record, keys };
  }
}

export async function subjectsOf(run: Run, packages: readonly PlannedPackage[]): Promise<Subject[]> {
  const records = await run.ports.crawlStore.get(packages.map(({ address }) => formatAddress(address)));
  const subjects: Subject[] = [];
  for (const planned of packages) {
    const address = formatAddress(planned.address);
    subjects.push(await subjectOf(run, planned, records.get(address) ?? { address }));
  }
  return subjects;
}

/**
 * A digest of everything outside the package's own file that could change what a visit finds. Undefined without a
 * probe, and where git was asked in place of a prober: it sees less, so what it shows is not compared or remembered.
 */
export function inputsOf(run: Run, { address, keys, origin, probe }: Subject): string | undefined {
  const hasProber = origin?.session.client.prober && !origin.isInMonorepo;
  if (!probe || (hasProber && probe !== "missing" && !probe.repository)) return undefined;
  const state = probe === "missing" ? probe : probe.state;
  const banned = bannedVersions(run.settings.blacklist, address);
  return digestOf(run, [state, keys, banned, run.options.addOnly === true]);
}
