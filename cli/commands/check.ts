import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { readInput } from "../../node/read-input.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { hasFailed } from "../../registry/domain/steps.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { streamFile } from "../../registry/storage/node/stream-file.ts";
import type { ReleaseAsset } from "../../registry/verify/release.ts";

function assetAt(path: string, name: string): ReleaseAsset[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return [];
  return [{ name, url: pathToFileURL(path).href, size: stats.size, read: (consume) => consume(streamFile(path)) }];
}

/** The files that goreleaser would upload from its dist folder. */
export function releaseAssetsIn(folder: string): ReleaseAsset[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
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

async function check(folder: string, flags: { key: string }): Promise<void> {
  const assets = releaseAssetsIn(folder);
  const key = await readInput(flags.key, LIMITS.keyBytes, "The key file");
  const { checkRelease } = await import("../../registry/status/check-release.ts");
  const scratch = mkdtempSync(join(tmpdir(), "tofu-registry-check-"));
  try {
    const steps = await checkRelease({ blobs: createFileBlobs(scratch), hasher: nodeHasher, clock: Date }, assets, key);
    output.steps(steps);
    if (hasFailed(steps)) process.exitCode = 1;
    else output.info("This release would be listed, once this key is registered.");
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export function checkCommand(program: Command): void {
  program
    .command("check <dir>")
    .description("test a provider's release folder against a key, offline, as the crawler would")
    .requiredOption("--key <file>", "the public key; - reads standard input")
    .action(check);
}
