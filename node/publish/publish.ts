import { fileURLToPath } from "node:url";
import {
  formatAddress,
  type ModuleAddress,
  type Name,
  type ProviderAddress,
  parseName,
} from "../../registry/domain/address.ts";
import { type Bytes, streamOf } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import {
  type Publication,
  requireAddressable,
  sourceUrl,
  type UploadQuery,
} from "../../registry/domain/publication.ts";
import { findNamed, findReleaseFile, platformLines } from "../../registry/domain/release-files.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { releaseAmong } from "../../registry/status/check-release.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { streamFile } from "../../registry/storage/node/stream-file.ts";
import { type AdmittedModule, admitModule } from "../../registry/verify/admit-module.ts";
import { readAttestation } from "../../registry/verify/attestation.ts";
import type { Release } from "../../registry/verify/release.ts";
import { type ApiClient, ApiError } from "../net/api-client.ts";
import { output } from "../output.ts";
import { openScratch } from "../scratch.ts";
import { connect, putDocs, remoteDestination, type Upload } from "./destination.ts";
import { findLocalDocs, type LocalDocs, namedLocalDocs } from "./docs-folder.ts";
import { listModuleFiles, type ModuleFiles, packModule } from "./pack-module.ts";
import { releaseAssetsIn } from "./release-folder.ts";
import { type ReleaseFile, uploadProvider } from "./upload.ts";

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

export function uploadFields(options: PublishOptions): UploadQuery {
  return { source: options.source ?? sourceInCi(), public: options.public, hide_upstream: options.hideUpstream };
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
  upload: Upload<ModuleAddress>,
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

  if (dryRun) return output.steps((await checkModule(archive, module.root)).steps);
  const destination = remoteDestination(connect(options.registry));
  report(await destination.putModule({ ...upload, ...uploadFields(options) }, archive, module.root), upload);
}

/** What the registry's gate would find. Throws its `Refusal`. */
export async function checkModule(
  archive: Bytes,
  root: string,
): Promise<Pick<AdmittedModule, "steps" | "contentHash">> {
  using scratch = openScratch();
  await using staged = await scratch.blobs.stage(streamOf(archive));
  const offered = { archive: staged, folder: root, route: "upload", checksOnly: true } as const;
  return await admitModule({ hasher: nodeHasher, blobs: scratch.blobs }, offered);
}

function fileOf({ name, size = 0, url }: ReleaseAsset): ReleaseFile {
  return { name, open: async () => ({ size, read: async (range) => streamFile(fileURLToPath(url), range) }) };
}

/** goreleaser's folder also holds its own notes, and maybe other programs. */
async function filesOf({ provider, version, assets }: Release): Promise<ReleaseAsset[]> {
  const sums = findReleaseFile(assets, provider, version, "SHA256SUMS") as ReleaseAsset;
  const zips = platformLines((await readAttestation(sums)).checksums.lines, provider, version);
  const manifest = findReleaseFile(assets, provider, version, "manifest.json");
  const names = [`${sums.name}.sig`, ...zips.map(({ basename }) => basename)];
  return [sums, manifest, ...names.map((name) => findNamed(assets, name))].flatMap((asset) => asset ?? []);
}

export interface ProviderOptions extends PublishOptions {
  /** False to send none. */
  docs?: boolean;
  docsDir?: string;
}

async function sendDocs(api: ApiClient, upload: Upload<ProviderAddress>, docs: LocalDocs | undefined): Promise<void> {
  for (const note of docs?.notes ?? []) output.warn(note);
  if (!docs?.paths.length) return output.info("No docs were found to send. Name their folder with --docs-dir.");
  try {
    const { outcome } = await putDocs(api, upload, docs.archive);
    const files = docs.paths.length;
    const what = outcome === "published" ? "Added its docs" : "It already has these docs";
    output.info(`${what}: ${files} ${files === 1 ? "file" : "files"} from ${docs.folder}.`, { docs: outcome, files });
  } catch (error) {
    // Docs that nobody named, and that the registry would refuse again, do not fail a release.
    if (docs.isNamed || !(error instanceof ApiError && [404, 409].includes(error.httpStatus ?? 0))) throw error;
    output.warn(`The docs were not added. ${error.refusal?.message ?? error.message}`);
  }
}

export async function publishReleaseFolder(folder: string, namespace: Name, options: ProviderOptions): Promise<void> {
  const release = releaseAmong(releaseAssetsIn(folder));
  if ("outcome" in release) throw new RegistryError("invalid-file", release.detail);
  const address = { kind: "provider", namespace, name: parseName(release.provider, "provider name") } as const;
  requireAddressable(address);
  const files = (await filesOf(release)).map(fileOf);
  const { docs: sendsDocs = true, docsDir } = options;
  const docs = sendsDocs ? await (docsDir === undefined ? findLocalDocs(folder) : namedLocalDocs(docsDir)) : undefined;
  const api = connect(options.registry);
  const upload = { address, version: release.version, ...uploadFields(options) };
  const publication = await output.withProgress("Uploading", (progress) =>
    uploadProvider(remoteDestination(api), upload, { files }, progress),
  );
  try {
    if (sendsDocs && publication.outcome !== "refused") await sendDocs(api, upload, docs);
  } finally {
    report(publication, { address, version: parseVersion(release.version) });
  }
}
