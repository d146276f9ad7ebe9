import { parseChecksums } from "../domain/checksums.ts";
import { keptReference, type ProviderFile, type ProviderVersion, platformOf } from "../domain/package-file.ts";
import { Refusal } from "../domain/refusal.ts";
import { compareVersions } from "../domain/version.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import { readProvider } from "../tree/read-tree.ts";
import { admitRelease } from "../verify/admit-release.ts";
import type { Release } from "../verify/release.ts";
import { keepBytes } from "../verify/staging.ts";
import { assetOfBytes, keepFile, readMirroredFile, type Verified } from "./mirrored-files.ts";
import type { OfferedRelease } from "./offered-release.ts";
import { keyringWith, readOfferedKeys, storeUpstreamKey } from "./upstream-keys.ts";
import { editMirroredPackage, type MirrorPorts, mirroredWithOtherContent } from "./upstream-tree.ts";

const UNSIGNED_NOTE = "The upstream has no key for this release, so it was admitted on its checksums alone.";

export interface ProviderAdmission {
  /** `import` checks every zip, and stores it for good. `later` leaves each to its first use. */
  zips: "import" | "later";
  /** Refuses a release that comes with no key. */
  denyUnsigned?: boolean;
}

function releaseOf({ address, version, checksums, signature, zips }: OfferedRelease): Release {
  // The files of 1.2.0 may be named for 1.2. They are never named for another version.
  const short = [version, version.replace(/\.0$/, ""), version.replace(/\.0\.0$/, "")];
  const spelling =
    short.find((text) => zips.some(({ name }) => name.replace("_v", "_").includes(`_${text}_`))) ?? version;
  const name = `terraform-provider-${address.name}_${spelling}_SHA256SUMS`;
  const sig = signature ? [assetOfBytes(`${name}.sig`, signature.url, signature.bytes)] : [];
  const assets = [assetOfBytes(name, checksums.url, checksums.bytes), ...sig, ...zips];
  return { provider: address.name, version: spelling, assets };
}

/** Trust only ratchets up: an upstream that drops its key does not get a later release in unsigned. */
function followsSignedVersion(file: ProviderFile | undefined, version: string): boolean {
  if (!file || file.allow_unsigned) return false;
  return file.versions.some(
    (stored) => (stored.signer ?? "none") !== "none" && compareVersions(stored.version, version) < 0,
  );
}

/** A stored version gains a platform only if the SHA256SUMS that it came with lists the same zip. */
async function agreesWithMirrored(
  store: UpstreamStore,
  stored: ProviderVersion,
  record: ProviderVersion,
): Promise<boolean> {
  const bytes = await readMirroredFile(store, stored.kept_shasums);
  const lines = bytes ? parseChecksums(bytes).lines : [];
  return record.targets.every((target) => {
    const known = stored.targets.find((other) => platformOf(other) === platformOf(target));
    return (known?.shasum ?? lines.find(({ filename }) => filename === target.filename)?.sha256) === target.shasum;
  });
}

/**
 * Puts a release through the gate, for an upstream's store. Throws a `Refusal` if it fails, and a conflict
 * if that version is stored with other content.
 */
export async function verifyProviderRelease(
  ports: MirrorPorts,
  store: UpstreamStore,
  offered: OfferedRelease,
  { zips, denyUnsigned }: ProviderAdmission,
): Promise<Verified & { record: ProviderVersion }> {
  const { address, version } = offered;
  const file = await readProvider(store.tree, address);
  const keys = await readOfferedKeys(offered.keys);
  const mustBeSigned = keys.length > 0 || followsSignedVersion(file, version);
  if (!mustBeSigned && denyUnsigned) {
    throw new Refusal("no-signature", "The upstream has no key for it, and this registry takes signed releases only.");
  }
  const admission = await admitRelease({ ...ports, blobs: store.permanent }, releaseOf(offered), {
    keyring: await keyringWith(store.tree, address, keys),
    signature: mustBeSigned ? "required" : "optional",
    archives: zips === "import" ? "hash" : "skip",
    completeUntil: 0,
  });
  if ("refusal" in admission) throw admission.refusal;

  const record: ProviderVersion = {
    ...admission.record,
    version,
    protocols: offered.protocols,
    notes: mustBeSigned ? undefined : [UNSIGNED_NOTE],
  };
  const stored = file?.versions.find((entry) => entry.version === version);
  if (stored && !(await agreesWithMirrored(store, stored, record)))
    throw mirroredWithOtherContent(store, address, version);

  async function keepZips(): Promise<boolean> {
    let isNew = false;
    for (const target of record.targets) {
      const zip = offered.zips.find(({ name }) => target.filename.toLowerCase().endsWith(name.toLowerCase()));
      if (!zip) continue;
      isNew = (await keepFile(store.permanent, zip, target.shasum)) || isNew;
      target.kept = keptReference(target.shasum);
    }
    return isNew;
  }

  return {
    record,
    async store(actor) {
      const hasNewZips = zips === "import" && (await keepZips());
      const signer = keys.find(({ fingerprint }) => fingerprint === record.signer);
      if (signer) await storeUpstreamKey(store.tree, address, signer);
      record.kept_shasums = await keepBytes(store.permanent, offered.checksums.bytes);
      record.kept_signature = offered.signature && (await keepBytes(store.permanent, offered.signature.bytes));
      // An undefined field would erase what an earlier download recorded.
      const targets = JSON.parse(JSON.stringify(record.targets)) as ProviderVersion["targets"];
      const changes = await editMirroredPackage(ports, store, address, actor, (edit) =>
        stored ? edit.amendVersion(version, { targets }) : edit.addVersion(record),
      );
      return hasNewZips || changes.length > 0;
    },
  };
}
