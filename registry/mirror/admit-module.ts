import * as z from "zod";
import type { ModuleAddress } from "../domain/address.ts";
import { checked } from "../domain/json-file.ts";
import { type ArchiveFormat, isPlainFolder } from "../domain/modules/module-location.ts";
import { fileNameOf } from "../domain/modules/module-paths.ts";
import { keptReference, moduleVersionSchema } from "../domain/package-file.ts";
import { isoTime } from "../domain/time.ts";
import type { StagedBlob } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import { stageChecked } from "../verify/staging.ts";
import { keepFile, type Verified } from "./mirrored-files.ts";
import {
  editMirroredPackage,
  type MirrorPorts,
  mirroredWithOtherContent,
  PULL_ACTOR,
  readMirroredJson,
} from "./upstream-tree.ts";

/** A mirror's clients may not reach the git host, so they are not sent there for files that no configuration reads. */
const DOCUMENT = /\.md$|^LICENSE/i;

const mirroredModuleVersion = moduleVersionSchema.extend({
  kept_format: z.enum(["tar.gz", "zip"]).default("tar.gz"),
  /** Unlike `kept_root`, it may be several folders deep. */
  kept_folder: z.string().refine(isPlainFolder).optional(),
  /** Where the upstream sends clients. Recorded only with `prefer_git`. */
  location: z.string().optional(),
});

export type MirroredModuleVersion = z.infer<typeof mirroredModuleVersion>;

const outline = z.object({ versions: z.array(z.unknown()).nullable() });

/** The valid entries of a module's file in an upstream's tree. */
export async function readMirroredVersions(
  store: UpstreamStore,
  address: ModuleAddress,
): Promise<MirroredModuleVersion[]> {
  const json = await readMirroredJson(store, address);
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
  /** The git address that the archive was made from, if it was. */
  gitLocation?: string;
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
  const { folder, differences } = await admitModule(ports.hasher, { content, folder: offered.folder });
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
): Promise<Verified> {
  const { archive, address } = offered;
  await using staged = await stageChecked(store.permanent, archive, archive.sha256);
  const record = await entryOf(ports, store, offered, staged);
  return {
    async store(actor) {
      const isNew = await keepFile(store.permanent, archive, staged.sha256);
      const changes = await editMirroredPackage(ports, store, address, actor, (edit) => edit.addVersion(record));
      return isNew || changes.length > 0;
    },
  };
}

/** The same checks with one download, into the cache. */
export async function cacheModule(ports: MirrorPorts, store: UpstreamStore, offered: OfferedModule): Promise<void> {
  await using staged = await stageChecked(store.cache, offered.archive, offered.archive.sha256);
  const entry = await entryOf(ports, store, offered, staged);
  await staged.keep();
  await editMirroredPackage(ports, store, offered.address, PULL_ACTOR, (edit) => edit.addVersion(entry));
}
