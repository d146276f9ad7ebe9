import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { type ChecksumLine, checksumsAsClientsRead } from "../domain/checksums.ts";
import { keptReference } from "../domain/kept-files.ts";
import type { KeyFacts } from "../domain/keyring.ts";
import type { PackageEdit } from "../domain/package-edit.ts";
import { isSigned, platformOf } from "../domain/package-entry.ts";
import { type ProviderFile, readProviderFile } from "../domain/package-file.ts";
import { type ProviderVersion, signingSchema, type Target } from "../domain/package-schema.ts";
import { Refusal } from "../domain/refusal.ts";
import { requireNotDeleted } from "../domain/tombstone.ts";
import { compareVersions } from "../domain/version.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import { readProvider } from "../tree/read-tree.ts";
import { admitRelease } from "../verify/admit-release.ts";
import { type Release, requireSameVersion } from "../verify/release.ts";
import { keepBytes } from "../verify/staging.ts";
import type { PullPolicy } from "./live-policy.ts";
import { assetOfBytes, keepFile, readMirroredFile, type Verified } from "./mirrored-files.ts";
import type { OfferedRelease, ReleasePart } from "./offered-release.ts";
import { keyringWith, readOfferedKeys, storeUpstreamKey } from "./upstream-keys.ts";
import { editMirroredPackage, type MirrorPorts, mirroredWithOtherContent } from "./upstream-tree.ts";

const UNSIGNED_NOTE = "The upstream has no key for this release, so it was admitted on its checksums alone.";

export interface ProviderAdmission {
  /** `import` checks every zip, and stores it for good. `later` leaves each to its first use. */
  zips: "import" | "later";
  /** Refuses a release that comes with no key. */
  unsigned?: PullPolicy["unsigned"];
}

/** A part that has passed the gate. `record` has its platforms alone. */
interface AdmittedPart extends ReleasePart {
  record: ProviderVersion;
  signer?: KeyFacts;
}

export interface VerifiedRelease extends Verified {
  /** With every platform that passed. */
  record: ProviderVersion;
  /** Why each of the others did not. */
  refusals: Map<string, Refusal>;
}

export function releaseOf({ address, version }: OfferedRelease, { checksums, signature, zips }: ReleasePart): Release {
  const name = `terraform-provider-${address.name}_${version}_SHA256SUMS`;
  const sig = signature ? [assetOfBytes(`${name}.sig`, signature.url, signature.bytes)] : [];
  const assets = [assetOfBytes(name, checksums.url, checksums.bytes), ...sig];
  return { provider: address.name, version, assets, builds: zips };
}

/** Trust only ratchets up: an upstream that drops its key does not get a later release in unsigned. */
function followsSignedVersion(file: ProviderFile | undefined, version: string): boolean {
  if (!file || file.allow_unsigned) return false;
  return file.versions.some((stored) => isSigned(stored) && compareVersions(stored.version, version) < 0);
}

async function admitPart(
  ports: MirrorPorts,
  store: UpstreamStore,
  offered: OfferedRelease,
  part: ReleasePart,
  { zips, unsigned, needsSignature }: ProviderAdmission & { needsSignature: boolean },
): Promise<AdmittedPart> {
  const keys = await readOfferedKeys(part.keys);
  const mustBeSigned = keys.length > 0 || needsSignature;
  if (!mustBeSigned && unsigned) {
    const why = "The upstream has no key for it, and this registry takes signed releases only.";
    throw new Refusal("no-signature", unsigned.reason ? `${why} ${unsigned.reason}` : why);
  }
  requireSameVersion(offered.version, part.zips);
  const admission = await admitRelease({ ...ports, blobs: store.permanent }, releaseOf(offered, part), {
    keyring: await keyringWith(store.tree, offered.address, keys),
    signature: mustBeSigned ? "required" : "optional",
    archives: zips === "import" ? "hash" : "skip",
    completeUntil: 0,
  });
  if ("refusal" in admission) throw admission.refusal;
  const notes = mustBeSigned ? undefined : [UNSIGNED_NOTE];
  const record = { ...admission.record, protocols: offered.protocols, notes };
  return { ...part, record, signer: keys.find(({ fingerprint }) => fingerprint === record.signer) };
}

/** Stores a part's files and key, and notes them in its record. Returns whether a zip was new. */
async function keepPart(
  { tree, permanent }: UpstreamStore,
  address: ProviderAddress,
  { record, signer, checksums, signature, zips }: AdmittedPart,
  withZips: boolean,
): Promise<boolean> {
  let isNew = false;
  for (const target of withZips ? record.targets : []) {
    const zip = zips.find(({ platform }) => platform === platformOf(target));
    if (!zip) continue;
    isNew = (await keepFile(permanent, zip, target.shasum)) || isNew;
    target.kept = keptReference(target.shasum);
  }
  if (signer) await storeUpstreamKey(tree, address, signer);
  record.kept_shasums = await keepBytes(permanent, checksums.bytes);
  record.kept_signature = signature && (await keepBytes(permanent, signature.bytes));
  return isNew;
}

/** Whether a stored version has this zip on record, or has another one for its platform or under its name. */
function compareWithStored(stored: ProviderVersion, lines: ChecksumLine[], target: Target): "same" | "other" | "new" {
  const known = stored.targets.find((other) => platformOf(other) === platformOf(target))?.shasum;
  const line = lines.find(({ filename }) => filename === target.filename)?.sha256;
  if ((known ?? line) === target.shasum) return "same";
  // With a SHA256SUMS for each platform, every zip may have the same name.
  const isAnothers = stored.targets.some(({ filename }) => filename === target.filename);
  return known || (line && !isAnothers) ? "other" : "new";
}

function notAsApproved(target: Target): Refusal {
  const why = `Its build for ${platformOf(target)} is not among the checksums that were approved.`;
  return new Refusal("checksum-mismatch", `${why} Use a version that had it then.`);
}

/** Adds the parts to the version's entry. A platform that the entry's SHA256SUMS does not cover gets its own. */
function addParts(edit: PackageEdit, record: ProviderVersion, parts: AdmittedPart[], covered: Set<string>): void {
  const targetsFor = (entry: ProviderVersion): Target[] =>
    parts.flatMap((part) =>
      part.record.targets.map((target) => {
        const isKnown = entry.targets.some((other) => platformOf(other) === platformOf(target));
        const isCovered = isKnown || covered.has(platformOf(target)) || part.record.kept_shasums === entry.kept_shasums;
        return isCovered ? target : { ...target, signing: signingSchema.parse(part.record) };
      }),
    );
  const stored = readProviderFile(edit.json).versions.find(({ version }) => version === record.version);
  // An undefined field would erase what an earlier download recorded.
  const targets = JSON.parse(JSON.stringify(targetsFor(stored ?? record))) as Target[];
  if (stored) edit.amendVersion(record.version, { targets });
  else edit.addVersion({ ...record, targets });
}

/**
 * Puts a release through the gate, for an upstream's store. Throws a `Refusal` if no part passes, or for an import if
 * any fails, and a conflict if that version is stored with other content.
 */
export async function verifyProviderRelease(
  ports: MirrorPorts,
  store: UpstreamStore,
  offered: OfferedRelease,
  rules: ProviderAdmission,
): Promise<VerifiedRelease> {
  const { address, version } = offered;
  const file = await readProvider(store.tree, address);
  requireNotDeleted(`${store.host}/${formatAddress(address)}`, file?.versions ?? [], version);
  const stored = file?.versions.find((entry) => entry.version === version);
  const parts: AdmittedPart[] = [];
  const refusals = new Map<string, Refusal>();
  for (const part of offered.parts) {
    const needsSignature = isSigned(stored ?? parts[0]?.record) || followsSignedVersion(file, version);
    try {
      parts.push(await admitPart(ports, store, offered, part, { ...rules, needsSignature }));
    } catch (error) {
      if (!(error instanceof Refusal) || rules.zips === "import") throw error;
      for (const { platform } of part.zips) refusals.set(platform, error);
    }
  }
  const [first] = parts;
  if (!first) throw refusals.values().next().value;

  const targets = parts.flatMap(({ record }) => record.targets);
  const covered = new Set<string>();
  if (stored) {
    const { lines } = checksumsAsClientsRead((await readMirroredFile(store, stored.kept_shasums)) ?? new Uint8Array());
    for (const target of targets) {
      const verdict = compareWithStored(stored, lines, target);
      if (verdict === "other") throw mirroredWithOtherContent(store, address, version);
      if (verdict === "same") covered.add(platformOf(target));
      else if (stored.approval?.state === "approved") throw notAsApproved(target);
    }
  }
  return {
    record: { ...first.record, targets },
    refusals,
    async store(actor) {
      let isNew = false;
      for (const part of parts) isNew = (await keepPart(store, address, part, rules.zips === "import")) || isNew;
      const changes = await editMirroredPackage(ports, store, address, actor, (edit) => {
        addParts(edit, first.record, parts, covered);
        if (offered.source && !stored) edit.json.source_repository = offered.source;
      });
      return isNew || changes.length > 0;
    },
  };
}
