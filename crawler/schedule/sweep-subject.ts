import type { Address } from "../../registry/domain/address.ts";
import { ownerOf } from "../../registry/domain/aliases.ts";
import { bannedVersions } from "../../registry/domain/blacklist.ts";
import { parseJson } from "../../registry/domain/json-file.ts";
import { type PackageHeader, readPackageHeader } from "../../registry/domain/package-file.ts";
import { keyFolder, namespacePath, packagePath } from "../../registry/domain/tree-paths.ts";
import type { CrawlRecord } from "../../registry/ports/crawl-store.ts";
import { listAll } from "../../registry/ports/tree.ts";
import type { Origin } from "../locate.ts";
import { originOf } from "../locate.ts";
import { digestOf } from "../providers/provider-visit.ts";
import type { Run } from "../run.ts";
import type { ProbeResult } from "../sources/model.ts";
import type { PlannedPackage } from "./sweep-plan.ts";

/** What a sweep knows about a package before it asks its source. */
export interface Subject extends PlannedPackage {
  record?: CrawlRecord;
  /** Undefined when the file is invalid, or the package is not crawled. */
  origin?: Origin;
  stamp?: string;
  /** The stamps of the key files that might apply. */
  keys: string;
}

export async function subjectOf(run: Run, planned: PlannedPackage, record: CrawlRecord | undefined): Promise<Subject> {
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

/** Everything outside the package's own file that could change what a visit finds. */
export function inputsDigest(run: Run, { address, keys }: Subject, probe: NonNullable<ProbeResult>): string {
  const { keepArchives, addOnly } = run.options;
  const banned = bannedVersions(run.settings.blacklist, address);
  return digestOf(run, [
    probe === "missing" ? probe : probe.state,
    keys,
    banned,
    keepArchives === true,
    addOnly === true,
  ]);
}

export async function fingerprintOf(run: Run, address: Address, inputs: string): Promise<string> {
  return `${inputs} ${(await run.ports.tree.read(packagePath(address)))?.stamp}`;
}
