import * as z from "zod";
import { formatAddress, type ModuleAddress } from "../domain/address.ts";
import type { GitRemote } from "../domain/git/protocol.ts";
import { checked } from "../domain/json-file.ts";
import { keptHash, keptReference } from "../domain/kept-files.ts";
import { type ArchiveFormat, isPlainFolder } from "../domain/modules/module-location.ts";
import type { PackageEdit } from "../domain/package-edit.ts";
import { moduleVersionSchema } from "../domain/package-schema.ts";
import { isoTime } from "../domain/time.ts";
import { requireNotDeleted } from "../domain/tombstone.ts";
import type { Blobs, StagedBlob } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import type { AdmittedModule } from "../verify/admit-module.ts";
import { stageChecked } from "../verify/staging.ts";
import { keepFile, type Verified } from "./mirrored-files.ts";
import {
  editMirroredPackage,
  type MirrorPorts,
  mirroredWithOtherContent,
  PULL_ACTOR,
  readMirroredJson,
} from "./upstream-tree.ts";

const mirroredModuleVersion = moduleVersionSchema.extend({
  kept_format: z.enum(["tar.gz", "zip"]).default("tar.gz"),
  /** Unlike `kept_root`, it may be several folders deep. */
  kept_folder: z.string().refine(isPlainFolder).optional(),
  /** The upstream's archive, if another was packed in its place. */
  repacked_from: moduleVersionSchema.shape.kept,
  /** The git address that it was made from, for the website's links. */
  git_source: z.string().optional().catch(undefined),
});

export type MirroredModuleVersion = z.infer<typeof mirroredModuleVersion>;

/** The SHA-256 of the upstream's archive, from which a copy can be made again. */
export function downloadHashOf({ kept, repacked_from = kept }: MirroredModuleVersion): string | undefined {
  return repacked_from && keptHash(repacked_from);
}

const outline = z.object({ versions: z.array(z.unknown()).nullable() });

/** The valid entries of a module's file in an upstream's tree. */
export async function readMirroredVersions(
  store: UpstreamStore,
  address: ModuleAddress,
): Promise<MirroredModuleVersion[]> {
  return mirroredVersionsIn(await readMirroredJson(store, address));
}

export function mirroredVersionsIn(json: Record<string, unknown> | undefined): MirroredModuleVersion[] {
  const entries = json === undefined ? [] : (checked(outline, json).versions ?? []);
  return entries.flatMap((entry) => mirroredModuleVersion.safeParse(entry).data ?? []);
}

export interface OfferedModule {
  address: ModuleAddress;
  /** Canonical. */
  version: string;
  /** Its `sha256`, if given, must match. */
  archive: ReleaseAsset;
  format: ArchiveFormat;
  /** The module's folder in the archive, or "". A leading `*` stands for the archive's one top folder. */
  folder: string;
  /** The repository that its host made the archive from, if it did. */
  git?: GitRemote;
  /** That repository, with the ref and the folder, as a go-getter address. */
  gitSource?: string;
}

async function admit(
  { hasher }: MirrorPorts,
  blobs: Blobs,
  offered: OfferedModule,
  archive: StagedBlob,
): Promise<AdmittedModule> {
  const { format, folder, git } = offered;
  const { admitModule } = await import("../verify/admit-module.ts");
  return admitModule({ hasher, blobs }, { archive, format, folder, route: "mirror", git: git && { remote: git } });
}

/** The copy that the gate packs in place of the archive with that checksum. Each read makes it anew. */
export function repackedAsset(ports: MirrorPorts, blobs: Blobs, offered: OfferedModule, sha256: string): ReleaseAsset {
  const { name, url } = offered.archive;
  return {
    name,
    url,
    async read(consume) {
      await using archive = await stageChecked(blobs, offered.archive, sha256);
      await using admitted = await admit(ports, blobs, offered, archive);
      return await consume(await admitted.copy.stream());
    },
  };
}

/** Returns the edit that records an admitted module. Throws if other content is stored under its version. */
async function recordingOf(
  ports: MirrorPorts,
  store: UpstreamStore,
  { address, version, format, gitSource: git_source }: OfferedModule,
  archive: StagedBlob,
  { copy, folder }: AdmittedModule,
): Promise<(edit: PackageEdit) => void> {
  const fields = {
    kept: keptReference(copy.sha256),
    kept_format: format,
    kept_folder: folder || undefined,
    repacked_from: copy === archive ? undefined : keptReference(archive.sha256),
  };
  const entries = await readMirroredVersions(store, address);
  requireNotDeleted(`${store.host}/${formatAddress(address)}`, entries, version);
  const stored = entries.find((other) => other.version === version);
  const added = { ...fields, git_source };
  if (!stored) return (edit) => edit.addVersion({ version, discovered: isoTime(ports.clock.now()), ...added });
  const isSame = stored.kept === fields.kept || downloadHashOf(stored) === archive.sha256;
  // Clients were sent to git for an entry with `prefer_git`, so its archive says nothing of what they got.
  if (!stored.prefer_git && !(isSame && stored.kept_folder === fields.kept_folder)) {
    throw mirroredWithOtherContent(store, address, version);
  }
  const amendment = { ...fields, prefer_git: undefined, location: undefined };
  return (edit) => edit.amendVersion(version, amendment);
}

/** Checks a module's archive, to be stored for good. Throws a `Refusal`, or a conflict with what is stored. */
export async function verifyModule(
  ports: MirrorPorts,
  store: UpstreamStore,
  offered: OfferedModule,
): Promise<Verified> {
  const { archive, address } = offered;
  await using staged = await stageChecked(store.permanent, archive, archive.sha256);
  await using admitted = await admit(ports, store.permanent, offered, staged);
  const record = await recordingOf(ports, store, offered, staged, admitted);
  const repacked = repackedAsset(ports, store.permanent, offered, staged.sha256);
  return {
    async store(actor) {
      const isNew = await keepFile(
        store.permanent,
        admitted.copy === staged ? archive : repacked,
        admitted.copy.sha256,
      );
      const changes = await editMirroredPackage(ports, store, address, actor, record);
      return isNew || changes.length > 0;
    },
  };
}

/** The same checks with one download, into the cache. */
export async function cacheModule(ports: MirrorPorts, store: UpstreamStore, offered: OfferedModule): Promise<void> {
  await using staged = await stageChecked(store.cache, offered.archive, offered.archive.sha256);
  await using admitted = await admit(ports, store.cache, offered, staged);
  const record = await recordingOf(ports, store, offered, staged, admitted);
  await admitted.copy.keep();
  await editMirroredPackage(ports, store, offered.address, PULL_ACTOR, record);
}
