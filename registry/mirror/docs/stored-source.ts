import { NO_LONGER_STORED, zipAt } from "../../docs/kept-docs.ts";
import { filesInArchive, filesInZip, type SourceFiles } from "../../docs/source-files.ts";
import type { Address } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { keptHash } from "../../domain/kept-files.ts";
import type { ArchiveFormat } from "../../domain/modules/module-location.ts";
import { pathUnder } from "../../domain/modules/module-paths.ts";
import { readMirroredVersions } from "../admit-module.ts";
import { mirroredFiles } from "../mirrored-files.ts";
import { mirroredTargets, readMirroredProvider } from "../mirrored-provider.ts";
import { hasArchive } from "../pull-module.ts";
import type { Upstream } from "../upstream.ts";

export interface StoredArchive {
  sha256: string;
  format: ArchiveFormat;
  root: string;
}

/** A module's archive, or any one of a provider's zips. */
export async function storedArchive(
  upstream: Upstream,
  address: Address,
  version: string,
): Promise<StoredArchive | undefined> {
  if (address.kind === "provider") {
    const release = (await readMirroredProvider(upstream, address)).releases.get(version);
    const [target] = release ? await mirroredTargets(upstream, address, release.record) : [];
    return target && { sha256: target.shasum, format: "zip", root: "" };
  }
  const entry = (await readMirroredVersions(upstream.store, address)).find((one) => one.version === version);
  if (!entry?.kept || !(await hasArchive(upstream, entry))) return undefined;
  return { sha256: keptHash(entry.kept), format: entry.kept_format, root: entry.kept_folder ?? "" };
}

export async function* filesInStored({ store }: Upstream, { sha256, format, root }: StoredArchive): SourceFiles {
  const files = mirroredFiles(store);
  const opened = await (format === "zip" ? zipAt(files, sha256) : files.open(sha256));
  if (!opened) throw new RegistryError("not-found", NO_LONGER_STORED);
  if (!("readUint8Array" in opened)) return yield* filesInArchive({ archive: opened, root });
  for await (const file of filesInZip(opened)) {
    const path = pathUnder(root, file.path);
    if (path) yield { ...file, path };
  }
}
