import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { CodeHostFlags } from "../../crawler/sources/index.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import type { Step } from "../../registry/domain/steps.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { checkRelease, releaseAmong } from "../../registry/status/check-release.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { streamFile } from "../../registry/storage/node/stream-file.ts";
import { isFolder } from "../paths.ts";
import { readInput } from "../read-input.ts";
import { openScratch } from "../scratch.ts";
import { sourcesOf } from "../sources.ts";
import { checkRepository } from "./check-repository.ts";

function assetAt(path: string, name: string): ReleaseAsset[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return [];
  return [{ name, url: pathToFileURL(path).href, size: stats.size, read: (consume) => consume(streamFile(path)) }];
}

/** The files that goreleaser would upload from its dist folder. */
export function releaseAssetsIn(folder: string): ReleaseAsset[] {
  if (!isFolder(folder)) {
    throw new RegistryError("not-found", `${folder} is not a folder. Name the one that goreleaser writes, dist.`);
  }
  const assets = readdirSync(folder).flatMap((name) => assetAt(join(folder, name), name));
  const manifest = assets
    .find(({ name }) => name.endsWith("_SHA256SUMS"))
    ?.name.replace(/SHA256SUMS$/, "manifest.json");
  if (!manifest || assets.some(({ name }) => name === manifest)) return assets;
  // goreleaser leaves the manifest in the project's folder, and renames it while uploading.
  return [...assets, ...assetAt(resolve(folder, "../terraform-registry-manifest.json"), manifest)];
}

export interface CheckFlags extends CodeHostFlags {
  key: string;
  /** Where it will be released. */
  repository?: string;
}

/** Puts a release folder through the gate, offline, as if only this key were registered. */
export async function checkReleaseFolder(
  folder: string,
  { key: keyFile, repository, ...hosts }: CheckFlags,
): Promise<Step[]> {
  const assets = releaseAssetsIn(folder);
  const key = await readInput(keyFile, LIMITS.keyBytes, "The key file");
  using scratch = openScratch();
  const steps = await checkRelease({ blobs: scratch.blobs, hasher: nodeHasher, clock: Date }, assets, key);
  const release = releaseAmong(assets);
  if (repository === undefined || "outcome" in release) return steps;
  return [...steps, checkRepository(sourcesOf(hosts), repository, release.provider)];
}
