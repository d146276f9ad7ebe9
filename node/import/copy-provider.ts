import { isEqual, memoize, partition, uniq } from "es-toolkit";
import type { ProviderAddress } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { checksumsAsClientsRead } from "../../registry/domain/checksums.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type KeyFacts, keyringOf } from "../../registry/domain/keyring.ts";
import { platformOf } from "../../registry/domain/package-entry.ts";
import type { HeldVersion } from "../../registry/domain/publication.ts";
import { platformLines } from "../../registry/domain/release-files.ts";
import { compareVersions } from "../../registry/domain/version.ts";
import { releaseOf } from "../../registry/mirror/admit-provider.ts";
import {
  fetchOfferedRelease,
  isCountersigned,
  type OfferedRelease,
  platformsToAsk,
  type ReleasePart,
  withoutCountersignature,
  zipOf,
} from "../../registry/mirror/offered-release.ts";
import { readOfferedKeys } from "../../registry/mirror/upstream-keys.ts";
import type { RemoteVersion } from "../../registry/net/documents.ts";
import type { Blobs, ByteRange } from "../../registry/ports/blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { admitRelease } from "../../registry/verify/admit-release.ts";
import { requireNamedBuilds, requireSameVersion } from "../../registry/verify/release.ts";
import { stageChecked } from "../../registry/verify/staging.ts";
import { type ReleaseFile, uploadProvider } from "../publish/upload.ts";
import { openScratch } from "../scratch.ts";
import { alreadyThere, otherContent, type PackageImport } from "./import-run.ts";
import { type OtherPackage, wouldBecomePublic } from "./other-registry.ts";
import type { Verdict } from "./report.ts";
import { type SignedVersion, takeKeys } from "./take-keys.ts";

/** Each holds all of its zips on disk. */
const RELEASES_AT_ONCE = 2;

/** A release whose checksums and signature are in order. Its zips are not fetched yet. */
interface CheckedRelease extends RemoteVersion, ReleasePart {
  signer?: KeyFacts;
  notes: string[];
}

type Other = OtherPackage<ProviderAddress>;
type Into = PackageImport<ProviderAddress>;

/** An upload never gains a platform, so one that fails to answer fails the version. */
async function fetchRelease({ client, address }: Other, version: string, platforms: string[]): Promise<OfferedRelease> {
  const { failures, ...offered } = await fetchOfferedRelease(client, address, version, platforms);
  for (const failure of failures.values()) throw failure;
  return offered;
}

/** Clients do not read a list's platforms, and SHA256SUMS may name more. */
async function fetchEveryBuild(other: Other, listed: RemoteVersion): Promise<OfferedRelease> {
  const asked = platformsToAsk(listed);
  const offered = await fetchRelease(other, listed.version, asked);
  const lines = offered.parts.flatMap(({ checksums }) => checksumsAsClientsRead(checksums.bytes).lines);
  const all = uniq([...asked, ...platformLines(lines, other.address.name, listed.version).map(platformOf)]);
  return all.length > asked.length ? fetchRelease(other, listed.version, all) : offered;
}

function solePart({ parts }: OfferedRelease): ReleasePart {
  const [first] = parts;
  if (first && parts.every(({ checksums }) => isEqual(checksums.bytes, first.checksums.bytes)))
    return { ...first, zips: parts.flatMap(({ zips }) => zips) };
  throw new RegistryError(
    "invalid-file",
    "Its platforms have a SHA256SUMS each, and a package of this registry's own has one for all. Mirror it instead.",
  );
}

/** The gate, as far as it goes without the zips. */
async function checkRelease(
  other: Other,
  listed: RemoteVersion,
  readKeys: (armors: string[]) => Promise<KeyFacts[]>,
  blobs: Blobs,
): Promise<CheckedRelease> {
  const served = await fetchEveryBuild(other, listed);
  const offered = withoutCountersignature(served);
  const [part, protocols] = [solePart(offered), offered.protocols.length > 0 ? offered.protocols : listed.protocols];
  const keys = await readKeys(part.keys);
  requireSameVersion(listed.version, part.zips);
  const admission = await admitRelease(
    { blobs, hasher: nodeHasher, clock: Date },
    { ...releaseOf(offered, part), protocols },
    {
      keyring: keyringOf(keys),
      signature: keys.length > 0 ? "required" : "optional",
      archives: "skip",
      completeUntil: 0,
    },
  );
  if ("refusal" in admission) throw admission.refusal;
  const lacking = listed.platforms.filter((platform) => !part.zips.some((zip) => zip.platform === platform));
  const notes = [
    lacking.length > 0 && `It is listed there for ${lacking.join(", ")} too, but has no such build.`,
    served.parts.some(isCountersigned) && "The signature there is that registry's own, and was not taken.",
  ].filter((note) => note !== false);
  const signer = keys.find(({ fingerprint }) => fingerprint === admission.record.signer);
  return { ...listed, ...part, protocols, signer, notes };
}

/** Undefined if it is the same, and needs to be sent again. */
function compareWithHeld(held: HeldVersion, { zips, signer }: CheckedRelease): Verdict | undefined {
  const here = held.zips ?? {};
  const differing = zips.filter(({ platform, sha256 }) => here[platform] !== sha256).map(({ platform }) => platform);
  const changed = differing.filter((platform) => here[platform]);
  if (changed.length > 0) return otherContent(`Its zips differ for ${changed.join(", ")}.`);
  if (differing.length > 0) return otherContent(`Here it has no build for ${differing.join(", ")}.`);
  if (held.state === "repairable") return undefined;
  const extra = Object.keys(here).filter((platform) => !zips.some((zip) => zip.platform === platform));
  const notes = [
    extra.length > 0 && `Here it also has builds for ${extra.join(", ")}, which cannot be compared.`,
    signer !== undefined && !held.signed && "It is signed there, and unsigned here.",
  ].filter((note) => note !== false);
  return alreadyThere(held, extra.length === 0, ...notes);
}

function filesOf({ client, address }: Other, release: CheckedRelease, blobs: Blobs): ReleaseFile[] {
  const { version, checksums, signature, zips } = release;
  const sums = `terraform-provider-${address.name}_${version}_SHA256SUMS`;
  const small = (name: string, bytes: Uint8Array): ReleaseFile => ({
    name,
    open: async () => ({
      size: bytes.length,
      read: async ({ offset, length }) => streamOf(bytes.subarray(offset, offset + length)),
    }),
  });
  const large = ({ sha256, platform }: ReleasePart["zips"][number]): ReleaseFile => ({
    name: `${platform}.zip`,
    sha256,
    async open() {
      // A signed link may not outlast the downloads before it.
      const zip = zipOf(client.remote, await client.providerPackage(address, version, platform));
      await using staged = await stageChecked(blobs, zip, sha256);
      await staged.keep();
      const read = async (range: ByteRange): Promise<ReadableStream<Uint8Array>> =>
        (await blobs.open(staged.sha256, range)) as ReadableStream<Uint8Array>;
      return { size: staged.size, read };
    },
  });
  return [
    small(sums, checksums.bytes),
    ...(signature ? [small(`${sums}.sig`, signature.bytes)] : []),
    ...zips.map(large),
  ];
}

async function send(into: Into, other: Other, release: CheckedRelease): Promise<Verdict> {
  const { version, zips, protocols, signer } = release;
  if (into.run.options.dryRun && signer && !into.holdings.is_admin) requireNamedBuilds(into.address, version, zips);
  const builds = Object.fromEntries(zips.map(({ platform, name, sha256 = "" }) => [platform, { name, sha256 }]));
  const origin = { from: other.name, released: await other.dateOf(release), source: other.source };
  const verdict = await into.bring(version, origin, async (upload) => {
    using scratch = openScratch();
    const listed = { builds, protocols, signed: signer !== undefined };
    return await uploadProvider(into.run.destination, upload, {
      files: filesOf(other, release, scratch.blobs),
      listed,
    });
  });
  return verdict.outcome === "imported" ? { ...verdict, notes: [...release.notes, ...(verdict.notes ?? [])] } : verdict;
}

const MUST_BE_SIGNED: Verdict = {
  outcome: "refused",
  reason: "It is not signed by its author, and here this provider's releases must be. See `allow-unsigned`.",
};
const NOT_BY_NAMED_KEY: Verdict = {
  outcome: "refused",
  reason: "It is unsigned, and no version is signed with a key that --trust-key names. Import it without that flag.",
};
const POSTPONED: Verdict = {
  outcome: "failed",
  reason: "An older version failed, and may be unsigned: after the first key it could not come. --trust-key goes on.",
};

/**
 * Copies a provider's versions. A key ends the time in which unsigned ones are admitted, so those that are older than
 * every signed one go first, then the keys, and then the rest.
 */
export async function copyProvider(
  into: Into,
  other: Other,
  { mustBeOpen, trusted }: { mustBeOpen: boolean; trusted: readonly string[] },
): Promise<void> {
  const readKeys = memoize(readOfferedKeys, { getCacheKey: (armors) => armors.join() });
  const [coming, signed] = [[] as CheckedRelease[], [] as SignedVersion[]];
  using scratch = openScratch();
  await into.each("Reading", other.versions, RELEASES_AT_ONCE, async (listed) => {
    const { version } = listed;
    const [held, release] = [into.held(version), await checkRelease(other, listed, readKeys, scratch.blobs)];
    const platform = release.zips[0]?.platform ?? "";
    if (
      mustBeOpen &&
      !held &&
      (await other.needsToken((asked) => asked.providerPackage(other.address, version, platform)))
    )
      return wouldBecomePublic(into.address);
    if (release.signer) signed.push({ version, signer: release.signer });
    const verdict = held && compareWithHeld(held, release);
    if (!verdict) coming.push(release);
    return verdict;
  });

  const predatesSigning = ({ version }: { version: string }): boolean =>
    signed.every((one) => compareVersions(version, one.version) < 0);
  // Else the other registry would get round --trust-key by leaving out every signature.
  const isVouchedFor = trusted.length === 0 || signed.some(({ signer }) => trusted.includes(signer.fingerprint));
  const takesUnsigned = isVouchedFor && !into.holdings.needs_signature;
  const [early, rest] = partition(coming, (release) => takesUnsigned && predatesSigning(release));
  const label = into.run.options.dryRun ? "Checking" : "Importing";
  await into.each(label, early, RELEASES_AT_ONCE, (release) => send(into, other, release));

  const hasGap = into.report.versions.some((one) => one.outcome === "failed" && predatesSigning(one));
  const wanted = new Set(rest.map(({ version }) => version));
  const keyless = await takeKeys(into, signed, { wanted, trusted, postponed: hasGap ? POSTPONED : undefined });
  const hasKey = into.holdings.needs_signature || into.report.keys.some(({ outcome }) => outcome === "taken");
  await into.each(label, rest, RELEASES_AT_ONCE, async (release) => {
    // A signature that comes with no key may still be by one that is registered here.
    const isUnsigned = !release.signer && !(hasKey && release.signature) && !into.held(release.version);
    if (isUnsigned && !hasKey && !isVouchedFor) return NOT_BY_NAMED_KEY;
    const isAllowed = !hasKey && into.holdings.keys.length > 0;
    return keyless.get(release.version) ?? (isUnsigned && !isAllowed ? MUST_BE_SIGNED : send(into, other, release));
  });
}
