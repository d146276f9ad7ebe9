import type { ModuleAddress } from "../domain/address.ts";
import type { ArchiveFormat } from "../domain/modules/module-location.ts";
import { fileNameOf } from "../domain/modules/module-paths.ts";
import { keptReference } from "../domain/package-file.ts";
import { isoTime } from "../domain/time.ts";
import type { StagedBlob } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import { stageChecked } from "../verify/staging.ts";
import { keepFile, type Verified } from "./mirrored-files.ts";
import { type MirroredModuleVersion, readMirroredModule } from "./mirrored-module.ts";
import { editMirroredPackage, type MirrorPorts, mirroredWithOtherContent, readMirroredJson } from "./upstream-tree.ts";

/** A mirror's clients may not reach the git host, so they are not sent there for files that no configuration reads. */
const DOCUMENT = /\.md$|^LICENSE/i;

export interface OfferedModule {
  address: ModuleAddress;
  /** Canonical. */
  version: string;
  /** Its `sha256`, if given, must match. */
  archive: ReleaseAsset;
  format: ArchiveFormat;
  /** The module's folder in the archive, or "". A leading `*` stands for the archive's one top folder. */
  folder: string;
  /** The git address that the archive was made from, if it was. */
  gitLocation?: string;
}

export async function readMirroredVersions(
  store: UpstreamStore,
  address: ModuleAddress,
): Promise<MirroredModuleVersion[]> {
  const json = await readMirroredJson(store, address);
  return json === undefined ? [] : readMirroredModule(json);
}

async function entryOf(
  ports: MirrorPorts,
  store: UpstreamStore,
  offered: OfferedModule,
  staged: StagedBlob,
): Promise<MirroredModuleVersion> {
  const { address, version, format, gitLocation } = offered;
  const { admitModule } = await import("../verify/admit-module.ts");
  const content = format === "zip" ? { zip: staged } : { tar: await staged.stream() };
  const admission = await admitModule(ports.hasher, { content, folder: offered.folder });
  if ("refusal" in admission) throw admission.refusal;
  const { folder, differences } = admission.module;
  const needsClone = differences.some((path) => !DOCUMENT.test(fileNameOf(path)));
  const entry: MirroredModuleVersion = {
    version,
    discovered: isoTime(ports.clock.now()),
    kept: keptReference(staged.sha256),
    kept_format: format,
    kept_folder: folder || undefined,
    ...(gitLocation && needsClone && { prefer_git: true, location: gitLocation }),
  };
  const stored = (await readMirroredVersions(store, address)).find((other) => other.version === version);
  if (!stored || (stored.kept === entry.kept && stored.kept_folder === entry.kept_folder)) return entry;
  throw mirroredWithOtherContent(store, address, version);
}

/** Checks a module's archive, to be stored for good. Throws a `Refusal`, or a conflict with what is stored. */
export async function verifyModule(
  ports: MirrorPorts,
  store: UpstreamStore,
  offered: OfferedModule,
): Promise<Verified & { record: MirroredModuleVersion }> {
  const { archive, address } = offered;
  await using staged = await stageChecked(store.permanent, archive, archive.sha256);
  const record = await entryOf(ports, store, offered, staged);
  return {
    record,
    async store(actor) {
      const isNew = await keepFile(store.permanent, archive, staged.sha256);
      return (
        (await editMirroredPackage(ports, store, address, actor, (edit) => edit.addVersion(record))).length > 0 || isNew
      );
    },
  };
}

/** The same checks with one download, into the cache. */
export async function cacheModule(
  ports: MirrorPorts,
  store: UpstreamStore,
  offered: OfferedModule,
  actor: string,
): Promise<void> {
  await using staged = await stageChecked(store.cache, offered.archive, offered.archive.sha256);
  const entry = await entryOf(ports, store, offered, staged);
  await staged.keep();
  await editMirroredPackage(ports, store, offered.address, actor, (edit) => edit.addVersion(entry));
}
