import { isListed } from "../catalog/describe-package.ts";
import { isUnlisted, stateOf } from "../catalog/version-state.ts";
import { type ComparedPackage, compareNamed } from "../compare/compare-versions.ts";
import type { Comparison } from "../compare/comparison.ts";
import type { CompareIfMirrored } from "../compare/routes.ts";
import { docsVisitorOf } from "../docs/docs-visitor.ts";
import type { PackageDocs } from "../docs/package-docs.ts";
import type { Address } from "../domain/address.ts";
import { latestOf, parseVersion } from "../domain/version.ts";
import type { Partition } from "../ports/partition.ts";
import { describeMirrored } from "./describe-mirrored.ts";
import type { MirroredDocs } from "./docs/mirrored-docs.ts";
import { listPulledModule } from "./list-module.ts";
import { listPulledProvider } from "./list-provider.ts";
import type { Mirror } from "./mirror.ts";
import { answering, mayRead } from "./mirror-access.ts";
import { hostParam } from "./provider-routes.ts";
import { pullModule } from "./pull-module.ts";
import { pullRelease } from "./pull-provider.ts";
import { asRequested } from "./routes.ts";
import type { Upstream } from "./upstream.ts";

/** One upstream's package, for one caller. */
export interface MirroredComparing {
  /** As the mirror's access rules give it to that caller. */
  upstream: Upstream;
  address: Address;
  docs: MirroredDocs;
  /** From `docsVisitorOf`. */
  visitor: string;
}

type Recorded = ComparedPackage & { allDocs: PackageDocs };

async function onRecord({ docs, ...reading }: MirroredComparing): Promise<Recorded> {
  const { name, address, versions, sources } = await describeMirrored(reading.upstream, reading.address);
  return { name, address, versions, allDocs: docs.of({ ...reading, sources }) };
}

/** `latest` is what a client would install now, which may not be on record yet. */
async function versionMeant({ upstream, address }: MirroredComparing, text: string): Promise<string> {
  if (text.trim().toLowerCase() !== "latest") return parseVersion(text);
  const { versions } = await (address.kind === "module"
    ? listPulledModule(upstream, address)
    : listPulledProvider(upstream, address));
  const latest = latestOf(versions.filter((entry) => !isUnlisted(stateOf(entry, undefined))));
  if (latest) return latest.version;
  throw upstream.unavailable(address, undefined, "No version of it installs.");
}

/** Pulls a version as a client would, under the same rules, unless what is stored will do. A provider's zips stay. */
async function pull({ upstream, address }: MirroredComparing, recorded: Recorded, version: string): Promise<void> {
  const entry = recorded.versions.find((one) => one.version === version);
  if (address.kind === "provider") {
    if (!entry) await pullRelease(upstream, address, version);
  } else if (!entry || (isListed(entry) && (await recorded.allDocs.find(version)).state === "none")) {
    await pullModule(upstream, address, version);
  }
}

/** Whoever asks about an upgrade has not installed it yet, so this pulls what it lacks, as no page does. */
export async function compareMirrored(
  comparing: MirroredComparing,
  asked: { from: string; to: string },
  milliseconds: number,
): Promise<Comparison> {
  const [from, to] = [await versionMeant(comparing, asked.from), await versionMeant(comparing, asked.to)];
  const before = await onRecord(comparing);
  for (const version of [from, to]) await pull(comparing, before, version);
  const { allDocs, ...compared } = await onRecord(comparing);
  return compareNamed(compared, { from, to }, (version) => allDocs.wait(version, milliseconds));
}

/** For the API. It picks the upstream as the protocols do. `partition` is the public one. */
export function compareIfMirrored(partition: Partition, mirror: () => Mirror, docs: MirroredDocs): CompareIfMirrored {
  return async ({ context, call, ...named }, asked, milliseconds) => {
    const [address, isPermitted] = [asRequested(context, named.address), mayRead(call, named.address)];
    const access = await (context.req.param("host")
      ? mirror().upstreamAt(hostParam(context), address, isPermitted)
      : mirror().fallbackFor(partition, address, isPermitted));
    if (!access) return undefined;
    const [upstream, visitor] = [answering(call, access), docsVisitorOf(context, call)];
    return compareMirrored({ upstream, address, docs, visitor }, asked, milliseconds);
  };
}
