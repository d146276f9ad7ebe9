import { RegistryError } from "../domain/errors.ts";
import { type KeyFacts, keyringOf } from "../domain/keyring.ts";
import { LIMITS } from "../domain/limits.ts";
import { Refusal } from "../domain/refusal.ts";
import { newestFirst } from "../domain/version.ts";
import { keepFile, type Verified } from "../mirror/mirrored-files.ts";
import type { MirrorPorts } from "../mirror/upstream-tree.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { EngineStore } from "../ports/mirror-stores.ts";
import { ENGINE_TREE } from "../ports/outbox.ts";
import { editJsonFile } from "../tree/edit-tree.ts";
import { eventOf } from "../tree/logged-change.ts";
import { inFile, readJsonFile } from "../tree/read-tree.ts";
import { type Attestation, readAttestation } from "../verify/attestation.ts";
import { requireFitToSign, verifiedSigner } from "../verify/check-signature.ts";
import { readSmallAsset } from "../verify/release.ts";
import { keepBytes, stageChecked } from "../verify/staging.ts";
import { type EngineRecords, type EngineRelease, engineChecksumsName, readEngineRecords } from "./release-names.ts";

const RECORDS = "releases.json";
/** Cosign's signature and certificate. tenv asks for them, and only a client can check them. */
const COSIGN_ENDINGS = [".sig", ".pem"];

export interface OfferedEngine {
  /** Without a `v`. */
  version: string;
  /** SHA256SUMS, its `.gpgsig`, any of its cosign files, and the archives. Others are ignored. */
  files: ReleaseAsset[];
  /** When the last of its files was uploaded, in milliseconds. */
  uploaded?: number;
}

export interface EngineAdmission {
  /** The pinned key: see `pinnedKey`. */
  key: KeyFacts;
  /** `import` checks every archive, and stores it for good. `later` leaves each to its first use. */
  archives: "import" | "later";
}

export async function readEngine({ records }: EngineStore): Promise<EngineRecords> {
  return (await readJsonFile(records, RECORDS, readEngineRecords, `engine/${RECORDS}`)) ?? readEngineRecords();
}

/** The uploaded files that SHA256SUMS lists. Their names hold the version, so no old release passes for a new one. */
function archivesOf({ version, files }: OfferedEngine, { checksums }: Attestation): [ReleaseAsset, string][] {
  const archives = checksums.lines.flatMap(({ basename, sha256 }): [ReleaseAsset, string][] => {
    const isOfRelease = basename.startsWith(`tofu_${version}_`) && !basename.startsWith(engineChecksumsName(version));
    const file = isOfRelease && /^[\w.+~-]+$/.test(basename) && files.find(({ name }) => name === basename);
    // A file that its host's digest already shows to be wrong is not offered.
    return file && (file.sha256 ?? sha256) === sha256 ? [[file, sha256]] : [];
  });
  if (archives.length > 0) return archives;
  throw new Refusal("no-platforms", `SHA256SUMS matches no file like tofu_${version}_linux_amd64.tar.gz.`);
}

/** Throws a `Refusal` unless the pinned key signed the release, and a conflict if it is stored with other content. */
export async function verifyEngineRelease(
  ports: MirrorPorts,
  store: EngineStore,
  offered: OfferedEngine,
  { key, archives: mode }: EngineAdmission,
): Promise<Verified & { record: EngineRelease }> {
  const { version } = offered;
  const sumsName = engineChecksumsName(version);
  const named = (ending: string): ReleaseAsset | undefined =>
    offered.files.find(({ name }) => name === sumsName + ending);
  const [sums, gpgsig] = [named(""), named(".gpgsig")];
  if (!sums) throw new Refusal("no-checksums", `The release has no ${sumsName}.`);
  if (!gpgsig) throw new Refusal("no-signature", `The release has no ${sumsName}.gpgsig.`);
  const attestation = await readAttestation(sums, gpgsig);
  const keyring = keyringOf([key]);
  requireFitToSign(await verifiedSigner(attestation.bytes, attestation.signature, keyring, ports.clock.now()));

  const small = new Map<string, Uint8Array>([[sumsName, attestation.bytes]]);
  if (attestation.signature) small.set(gpgsig.name, attestation.signature.binary);
  for (const file of COSIGN_ENDINGS.flatMap((ending) => named(ending) ?? [])) {
    small.set(file.name, await readSmallAsset(file, LIMITS.signatureBytes));
  }
  const archives = archivesOf(offered, attestation);
  const files = Object.fromEntries([
    ...archives.map(([{ name }, sha256]) => [name, sha256]),
    ...[...small].map(([name, bytes]) => [name, ports.hasher.sha256(bytes)]),
  ]);
  const record: EngineRelease = { version, signer: key.fingerprint, files, uploaded: offered.uploaded };
  const stored = (await readEngine(store)).releases.find((release) => release.version === version);
  if (stored && stored.files[sumsName] !== files[sumsName]) {
    throw new RegistryError("conflict", `OpenTofu ${version} is stored here already, with another SHA256SUMS.`);
  }
  const imported = mode === "import" ? archives : [];
  for (const [file, sha256] of imported) {
    await using _checked = await stageChecked(store.permanent, file, sha256);
  }

  return {
    record,
    async store(actor) {
      let isNew = false;
      for (const [file, sha256] of imported) isNew = (await keepFile(store.permanent, file, sha256)) || isNew;
      for (const bytes of small.values()) await keepBytes(store.permanent, bytes);
      const inRecords = { ...ports, tree: store.records, treeName: ENGINE_TREE };
      const written = await editJsonFile(inRecords, RECORDS, async (json) => {
        const { keys, releases } = await inFile(RECORDS, () => readEngineRecords(json));
        const earlier = releases.find((release) => release.version === version);
        const merged = {
          ...record,
          // Under a new key, the signature that is served must be the new one.
          files: earlier?.signer === record.signer ? { ...files, ...earlier.files } : { ...earlier?.files, ...files },
          uploaded: record.uploaded ?? earlier?.uploaded,
        };
        const edited = {
          ...(json as object),
          keys: { ...keys, [key.fingerprint]: key.armor },
          releases: [...releases.filter((release) => release !== earlier), merged].sort(newestFirst),
        };
        const added = { action: "version-added", version, detail: `signed by ${key.fingerprint}` };
        return { json: edited, events: earlier ? [] : [eventOf(ports.clock, actor, "engine", added)] };
      });
      return written || isNew;
    },
  };
}
