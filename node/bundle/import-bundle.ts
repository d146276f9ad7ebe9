import { type BundledModule, type Manifest, nameOfBundled } from "../../registry/bundle/manifest.ts";
import {
  type BundleChecks,
  bundledAsset,
  storeFor,
  verifyBundledEngine,
  verifyBundledProvider,
} from "../../registry/bundle/verify-bundle.ts";
import { type ModuleAddress, parseAddress } from "../../registry/domain/address.ts";
import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import type { Host } from "../../registry/domain/host.ts";
import { keptHash } from "../../registry/domain/kept-files.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { readMirroredVersions, verifyModule } from "../../registry/mirror/admit-module.ts";
import { keepFile, mirroredFiles, type Verified } from "../../registry/mirror/mirrored-files.ts";
import type { StagedBlob } from "../../registry/ports/blobs.ts";
import type { UpstreamStore } from "../../registry/ports/mirror-stores.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { openMirrorFolders } from "../../registry/storage/node/mirror-folders.ts";
import { createSqlDocsStore } from "../../registry/storage/sql/sql-docs-store.ts";
import { readModuleArchive } from "../../registry/verify/module-archive.ts";
import { stageAsset } from "../../registry/verify/staging.ts";
import { restageAsTar } from "../net/fetch-module.ts";
import { output } from "../output.ts";
import { openScratch } from "../scratch.ts";
import { commandActor, type LocalOptions, openWorkspace } from "../workspace.ts";
import { readBundle } from "./bundle-file.ts";
import { importDocs } from "./bundled-docs.ts";
import { describeSigner } from "./downloads.ts";
import { assumeAccess, settleAccess } from "./imported-access.ts";

/** `record` names the signer of a provider or the engine. */
type Checked = Verified & { record?: { signer?: string } };
type Named = Checked & { name: string };

/** A module's files and their hashes, whatever packed them and whatever wraps them. */
async function contentOf({ ports }: BundleChecks, archive: StagedBlob, folder = ""): Promise<string> {
  const { files } = await readModuleArchive(archive, ports.hasher);
  const prefix = folder && `${folder}/`;
  const inside = [...files].filter(([path]) => path.startsWith(prefix));
  return JSON.stringify(inside.map(([path, facts]) => path.slice(prefix.length) + facts.split(" ")[0]).sort());
}

/** Two packings of one commit differ in their bytes, which is no conflict. The one that is stored then stays, for good. */
async function sameAsMirrored(
  checks: BundleChecks,
  module: BundledModule,
  address: ModuleAddress,
): Promise<Verified | undefined> {
  const store = checks.stores.upstream(module.host);
  const stored = (await readMirroredVersions(store, address)).find(({ version }) => version === module.version);
  const sha256 = stored?.kept && !stored.prefer_git && keptHash(stored.kept);
  if (!sha256 || sha256 === module.sha256 || (await mirroredFiles(store).sizeOf(sha256)) === undefined)
    return undefined;
  const asset = bundledAsset(
    { ...store.permanent, ...mirroredFiles(store) },
    { name: module.address, url: "", sha256 },
  );
  await using bundled = await stageAsset(
    checks.files,
    bundledAsset(checks.files, { ...module, name: module.address, url: "" }),
  );
  const offered = await contentOf(checks, bundled, module.folder);
  const original = stageAsset(checks.files, asset);
  await using tar = await (stored.kept_format === "zip" ? restageAsTar(checks.files, original) : original);
  const known = await contentOf(checks, tar, stored.kept_folder);
  return offered === known ? { store: () => keepFile(store.permanent, asset, sha256) } : undefined;
}

async function verifyBundledModule(checks: BundleChecks, module: BundledModule): Promise<Verified> {
  const address = parseAddress(module.address) as ModuleAddress;
  const archive = bundledAsset(checks.files, { name: module.address, url: "", sha256: module.sha256 });
  const offered = { address, version: module.version, archive, format: "tar.gz", folder: module.folder } as const;
  const { store } =
    (await sameAsMirrored(checks, module, address)) ??
    (await verifyModule(checks.ports, storeFor(checks.stores, module), offered));
  return { store };
}

/** Checks everything, and names every failure. It returns only if there is none, and has then changed nothing. */
async function verifyBundle(checks: BundleChecks, manifest: Manifest, progress: Progress): Promise<Named[]> {
  const { providers, modules, engine } = manifest;
  const all: (readonly [name: string, check: () => Promise<Checked>])[] = [
    ...providers.map((item) => [nameOfBundled(item), () => verifyBundledProvider(checks, item)] as const),
    ...modules.map((item) => [nameOfBundled(item), () => verifyBundledModule(checks, item)] as const),
  ];
  if (engine) all.push([`OpenTofu ${engine.version}`, () => verifyBundledEngine(checks, engine)]);
  const passed = new Map<string, Named>();
  for (const [done, [name, check]] of all.entries()) {
    try {
      if (passed.has(name.toLowerCase()))
        throw new RegistryError("invalid-file", "The bundle lists it twice. Create it again.");
      passed.set(name.toLowerCase(), { name, ...(await check()) });
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof RegistryError)) throw error;
      output.error(`${name}: ${messageOf(error)}`, { package: name });
    }
    progress(done + 1, all.length);
  }
  if (passed.size === all.length) return [...passed.values()];
  throw new RegistryError(
    "invalid-file",
    `${all.length - passed.size} of ${all.length} packages failed their checks, so nothing was imported.`,
  );
}

/** Returns how many were new. Each is stored whole, so an import that is cut short is finished by the next. */
async function storeBundle(packages: readonly Named[], progress: Progress): Promise<number> {
  let added = 0;
  for (const [done, { name, record, store }] of packages.entries()) {
    const isNew = await store(commandActor());
    if (isNew) added++;
    const trust = record ? describeSigner(record) : "a module";
    output.info(`${isNew ? "Imported" : "Already here:"} ${name} (${trust})`, { package: name, new: isNew });
    progress(done + 1, packages.length);
  }
  return added;
}

export interface ImportOptions extends LocalOptions {
  sha256?: string;
  engineFingerprint: string;
  /** Anyone may read what it holds, however that was fetched. */
  allPublic?: boolean;
}

/** Imports all of a bundle or nothing. */
export async function importBundle(file: string, options: ImportOptions): Promise<void> {
  using workspace = await openWorkspace({ ...options, create: true });
  const { ports, state } = workspace;
  using scratch = openScratch(state.folder);
  const files = scratch.blobs;
  const { manifest, sha256 } = await output.withProgress("Reading MiB", (progress) =>
    readBundle(file, files, progress),
  );
  if (options.sha256 && options.sha256 !== sha256) {
    throw new RegistryError(
      "invalid-file",
      `${file} has the SHA-256 ${sha256}, so it is another bundle or was changed. Nothing was imported.`,
    );
  }
  const reviewed = (await workspace.accessStore.mirrorRules()).flatMap(({ effect, rule }) =>
    effect === "approval" ? rule : [],
  );
  const folders = openMirrorFolders(state.folder);
  const upstream = (host: Host): UpstreamStore => ({
    ...folders.upstream(host),
    mostWaiting: reviewed.includes(host) ? Infinity : undefined,
  });
  const checks = { ...options, ports, files, stores: { ...folders, upstream } };
  const bundled = [...manifest.providers, ...manifest.modules];
  assumeAccess(bundled, options.allPublic);
  const packages = await output.withProgress("Verifying", (progress) => verifyBundle(checks, manifest, progress));
  const added = await output.withProgress("Importing", (progress) => storeBundle(packages, progress));
  await settleAccess(checks, bundled, options.allPublic);
  const docs = createSqlDocsStore(workspace.database);
  for (const provider of manifest.providers)
    await importDocs(provider, docs, folders.upstream(provider.host).permanent, ports.clock.now());
  const verified = packages.length;
  for (const what of manifest.missing) output.warn(`Not in the bundle: ${what}`);
  const hosts = [...new Set(bundled.map(({ host }) => host))];
  for (const host of hosts.filter((one) => reviewed.includes(one)))
    output.info(`New versions from ${host} wait for approval. \`approval list\` shows them.`, { needs_approval: host });
  const next = hosts.length > 0 ? ` \`client-config\` sets clients up for ${hosts.join(" and ")}.` : "";
  output.info(`Verified ${verified} packages, of which ${added} are new.${next}`, { verified, added, hosts });
}
