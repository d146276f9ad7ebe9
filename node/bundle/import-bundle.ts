import { type BundledModule, type Manifest, nameOfBundled } from "../../registry/bundle/manifest.ts";
import {
  type BundleChecks,
  bundledAsset,
  verifyBundledEngine,
  verifyBundledProvider,
} from "../../registry/bundle/verify-bundle.ts";
import { type ModuleAddress, parseAddress } from "../../registry/domain/address.ts";
import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { keptHash } from "../../registry/domain/package-file.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { readMirroredVersions, verifyModule } from "../../registry/mirror/admit-module.ts";
import { keepFile, mirroredFiles, type Verified } from "../../registry/mirror/mirrored-files.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { readModuleArchive } from "../../registry/verify/check-module.ts";
import { restageAsTar } from "../net/fetch-module.ts";
import { output } from "../output.ts";

interface Checked extends Verified {
  name: string;
  trust: string;
}

/** A module's files and their hashes, whatever packed them and whatever wraps them. */
async function contentOf({ ports }: BundleChecks, content: ReadableStream<Uint8Array>, folder = ""): Promise<string> {
  const { files } = await readModuleArchive(content, ports.hasher);
  const prefix = folder && `${folder}/`;
  const inside = [...files].filter(([path]) => path.startsWith(prefix));
  return JSON.stringify(inside.map(([path, facts]) => path.slice(prefix.length) + facts.split(" ")[0]).sort());
}

/** Two packings of one commit differ in their bytes, which is no conflict. The one that is held then stays, for good. */
async function sameAsMirrored(
  checks: BundleChecks,
  module: BundledModule,
  address: ModuleAddress,
): Promise<Verified | undefined> {
  const store = checks.stores.upstream(module.host);
  const held = (await readMirroredVersions(store, address)).find(({ version }) => version === module.version);
  const sha256 = held?.kept && keptHash(held.kept);
  if (!sha256 || sha256 === module.sha256 || (await mirroredFiles(store).sizeOf(sha256)) === undefined)
    return undefined;
  const asset = bundledAsset(
    { ...store.permanent, ...mirroredFiles(store) },
    { name: module.address, url: "", sha256 },
  );
  const original = await asset.read((content) => checks.files.stage(content));
  const staged = held.kept_format === "zip" ? await restageAsTar(checks.files, original) : original;
  try {
    const offered = await bundledAsset(checks.files, { ...module, name: module.address, url: "" }).read((content) =>
      contentOf(checks, content, module.folder),
    );
    if (offered !== (await contentOf(checks, await staged.stream(), held.kept_folder))) return undefined;
    return { store: () => keepFile(store.permanent, asset, sha256) };
  } finally {
    await staged.discard();
  }
}

async function verifyBundledModule(checks: BundleChecks, module: BundledModule): Promise<Verified> {
  const address = parseAddress(module.address) as ModuleAddress;
  const archive = bundledAsset(checks.files, { name: module.address, url: "", sha256: module.sha256 });
  const offered = { address, version: module.version, archive, format: "tar.gz", folder: module.folder } as const;
  return (
    (await sameAsMirrored(checks, module, address)) ??
    verifyModule(checks.ports, checks.stores.upstream(module.host), offered)
  );
}

function checksOf(
  checks: BundleChecks,
  { providers, modules, engine }: Manifest,
): [string, () => Promise<Omit<Checked, "name">>][] {
  const signed = ({
    record: { signer },
    store,
  }: Verified & { record: { signer?: string } }): Omit<Checked, "name"> => ({
    store,
    trust: signer === "none" ? "unsigned" : `signed by ${signer}`,
  });
  type Check = ReturnType<typeof checksOf>[number];
  return [
    ...providers.map((item): Check => [nameOfBundled(item), () => verifyBundledProvider(checks, item).then(signed)]),
    ...modules.map(
      (item): Check => [
        nameOfBundled(item),
        async () => ({ ...(await verifyBundledModule(checks, item)), trust: "a module" }),
      ],
    ),
    ...(engine ? [engine] : []).map(
      (item): Check => [`OpenTofu ${item.version}`, () => verifyBundledEngine(checks, item).then(signed)],
    ),
  ];
}

/** Checks everything, and names every failure. It returns only if there is none, and has then changed nothing. */
export async function verifyBundle(checks: BundleChecks, manifest: Manifest, progress: Progress): Promise<Checked[]> {
  const all = checksOf(checks, manifest);
  const passed = new Map<string, Checked>();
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
export async function storeBundle(packages: readonly Checked[], actor: string, progress: Progress): Promise<number> {
  let added = 0;
  for (const [done, { name, trust, store }] of packages.entries()) {
    const isNew = await store(actor);
    if (isNew) added++;
    output.info(`${isNew ? "Imported" : "Already here:"} ${name} (${trust})`, { package: name, new: isNew });
    progress(done + 1, packages.length);
  }
  return added;
}
