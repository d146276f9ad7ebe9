import { formatAddress, type Name, parseName } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type Publication, requireAddressable, sourceUrl } from "../../registry/domain/publication.ts";
import { findNamed, findReleaseFile, platformLines } from "../../registry/domain/release-files.ts";
import { isSafeUrl } from "../../registry/domain/urls.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { releaseAmong } from "../../registry/status/check-release.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { admitModule } from "../../registry/verify/admit-module.ts";
import { readAttestation } from "../../registry/verify/attestation.ts";
import type { Release } from "../../registry/verify/release.ts";
import { ApiClient } from "../net/api-client.ts";
import { publisherToken } from "../net/api-tokens.ts";
import { output } from "../output.ts";
import { openScratch } from "../scratch.ts";
import { listModuleFiles, type ModuleFiles, packModule } from "./pack-module.ts";
import { releaseAssetsIn } from "./release-folder.ts";
import { putVersion, type Upload, uploadProvider } from "./upload.ts";

export interface PublishOptions {
  registry: string;
  source?: string;
  public?: boolean;
  hideUpstream?: boolean;
}

function sourceInCi(): string | undefined {
  const { GITHUB_SERVER_URL, GITHUB_REPOSITORY, CI_PROJECT_URL } = process.env;
  return sourceUrl.safeParse(GITHUB_REPOSITORY ? `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}` : CI_PROJECT_URL).data;
}

function uploadFields(options: PublishOptions): Omit<PublishOptions, "registry"> {
  return { source: options.source ?? sourceInCi(), public: options.public, hideUpstream: options.hideUpstream };
}

/** Every request of the publishing API is safe to repeat. */
function connect(url: string): ApiClient {
  const tokens = publisherToken(url);
  if (!isSafeUrl(url)) output.warn("The token is sent unencrypted. Use https.");
  return new ApiClient({ url, tokens, attempts: 5 });
}

function report({ outcome, steps, private: isPrivate, pending }: Publication, { address, version }: Upload): void {
  output.steps(steps);
  const name = `${formatAddress(address)} ${version}`;
  const fields = { package: formatAddress(address), version, outcome, private: isPrivate, pending };
  const visibility = `The package is ${isPrivate ? "private" : "public"}.${pending ? " The version is listed once it is approved." : ""}`;
  if (outcome === "published") output.info(`Published ${name}. ${visibility}`, fields);
  else if (outcome === "unchanged")
    output.info(`${name} is already published, with this content. ${visibility}`, fields);
  else throw new RegistryError("invalid-file", `${name} was refused, and nothing was published.`);
}

function reportIgnored({ ignored, gitProblem }: ModuleFiles): void {
  if (ignored.length === 0) return;
  const remedy = "If the module needs any of it, pack that with --include.";
  output.warn(
    `Left out, because git ignores it, or it is untracked and may hold secrets: ${ignored.join(", ")}. ${remedy}`,
    { ignored },
  );
  if (gitProblem) output.warn(`Some of that may be tracked, since git could not be asked: ${gitProblem}.`);
}

/** A dry run lists and checks the files. */
export async function publishModuleFolder(
  folder: string,
  upload: Upload,
  { dryRun, include, ...options }: PublishOptions & { dryRun?: boolean; include?: string[] },
): Promise<void> {
  requireAddressable(upload.address);
  const module = listModuleFiles(folder, include);
  const archive = await packModule(module);
  if (dryRun) for (const [path, { size }] of module.files) output.result({ path, size }, () => path);
  for (const path of module.leftOut)
    output.warn(`${path} is left out: it is a link that leads to no file of the module.`);
  reportIgnored(module);
  const beside = module.root ? `, with the modules that ${module.root} calls beside it` : "";
  const fields = { sha256: nodeHasher.sha256(archive), bytes: archive.length };
  output.info(`Packed ${module.files.size} files${beside}.`, fields);

  const body = { bytes: archive, type: "application/gzip" };
  if (!dryRun)
    return report(
      await putVersion(connect(options.registry), { ...upload, ...uploadFields(options) }, body, module.root),
      upload,
    );

  using scratch = openScratch();
  await using staged = await scratch.blobs.stage(streamOf(archive));
  const offered = { archive: staged, folder: module.root, route: "upload", checksOnly: true } as const;
  output.steps((await admitModule({ hasher: nodeHasher, blobs: scratch.blobs }, offered)).steps);
}

/** goreleaser's folder also holds its own notes, and maybe other programs. */
async function filesOf({ provider, version, assets }: Release): Promise<ReleaseAsset[]> {
  const sums = findReleaseFile(assets, provider, version, "SHA256SUMS") as ReleaseAsset;
  const zips = platformLines((await readAttestation(sums)).checksums.lines, provider, version);
  const manifest = findReleaseFile(assets, provider, version, "manifest.json");
  const names = [`${sums.name}.sig`, ...zips.map(({ basename }) => basename)];
  return [sums, manifest, ...names.map((name) => findNamed(assets, name))].flatMap((asset) => asset ?? []);
}

export async function publishReleaseFolder(folder: string, namespace: Name, options: PublishOptions): Promise<void> {
  const release = releaseAmong(releaseAssetsIn(folder));
  if ("outcome" in release) throw new RegistryError("invalid-file", release.detail);
  const address = { kind: "provider", namespace, name: parseName(release.provider, "provider name") } as const;
  requireAddressable(address);
  const files = await filesOf(release);
  const api = connect(options.registry);
  const upload = { address, version: release.version, ...uploadFields(options) };
  const publication = await output.withProgress("Uploading", (progress) =>
    uploadProvider(api, upload, files, progress),
  );
  report(publication, { address, version: parseVersion(release.version) });
}
