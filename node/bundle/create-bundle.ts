import { statSync } from "node:fs";
import { dirname } from "node:path";
import type { CodeHostFlags } from "../../crawler/sources/index.ts";
import type { Manifest } from "../../registry/bundle/manifest.ts";
import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import type { AuditLog } from "../../registry/ports/audit-log.ts";
import { NO_OUTBOX } from "../../registry/ports/outbox.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { openMirrorFolders } from "../../registry/storage/node/mirror-folders.ts";
import { gitTokens } from "../net/git-source.ts";
import { output } from "../output.ts";
import { outputFile } from "../paths.ts";
import { openScratch, type Scratch } from "../scratch.ts";
import { BundleBuilder } from "./bundle-builder.ts";
import { writeBundle } from "./bundle-file.ts";
import { addDocs } from "./bundled-docs.ts";
import { downloadEngine } from "./downloads.ts";
import { Registries, type RegistryFlag } from "./registries.ts";
import { openConfiguration } from "./walk-configuration.ts";

export interface CreateFlags extends CodeHostFlags {
  platform: string[];
  registry?: RegistryFlag[];
  output: string;
  docs?: boolean;
  engineVersion?: string;
  engineFingerprint: string;
}

/** The checks write nothing. */
const NO_LOG: AuditLog = {
  append: async () => undefined,
  read: async () => [],
  readFrom: async () => [],
  earliestTimeFrom: async () => undefined,
};

async function download(
  folders: string[],
  flags: CreateFlags,
  registries: Registries,
  scratch: Scratch,
): Promise<Manifest> {
  const { engineVersion: engine, engineFingerprint } = flags;
  const platforms = [...new Set(flags.platform)].sort();
  const ports = { hasher: nodeHasher, clock: Date, log: output, auditLog: NO_LOG, outbox: NO_OUTBOX };
  const checks = { ports, files: scratch.blobs, stores: openMirrorFolders(scratch.folder), engineFingerprint };
  const engineSource = engine === undefined ? undefined : registries.engineSource();
  const configurations = await Promise.all(folders.map(openConfiguration));
  return output.withProgress("Gathering", async (progress) => {
    const builder = new BundleBuilder({
      scratch,
      checks,
      registries,
      platforms,
      gitTokens: gitTokens(flags),
      progress,
    });
    for (const walk of configurations) await builder.addProviders(await walk(builder));
    await builder.fetchProviders();
    if (flags.docs)
      await addDocs(
        builder.manifest.providers,
        async ({ host }, address) => (await registries.find(host, address)).client,
      );
    if (engine === undefined || !engineSource) return builder.manifest;
    const bundled = await downloadEngine(checks, engineSource, engine, platforms).catch((error: unknown) =>
      builder.addMissing(`OpenTofu ${engine}. ${messageOf(error)}`),
    );
    if (bundled) output.info(`Gathered OpenTofu ${bundled.version}`, { package: `OpenTofu ${bundled.version}` });
    return { ...builder.manifest, engine: bundled ?? undefined };
  });
}

/** Returns whether the bundle is complete. */
export async function createBundle(folders: string[], flags: CreateFlags): Promise<boolean> {
  const file = outputFile(flags.output);
  const registries = new Registries(flags.registry ?? []);
  using scratch = openScratch(dirname(file));
  const manifest = await download(folders, flags, registries, scratch);
  const { providers, modules, engine, missing } = manifest;
  for (const what of missing) output.error(`Not gathered: ${what}`, { missing: true });
  if (missing.length > 0 && providers.length + modules.length === 0 && !engine) {
    throw new RegistryError("not-found", `Nothing could be gathered, so ${flags.output} was not written.`);
  }
  const sha256 = await output.withProgress("Writing MiB", (progress) => writeBundle(scratch, manifest, file, progress));
  const { size } = statSync(file);
  const content = `${providers.length} providers, ${modules.length} modules${engine ? ", the engine" : ""}`;
  const lack = missing.length > 0 ? ` It lacks the ${missing.length} named above.` : "";
  const counts = { providers: providers.length, modules: modules.length, missing: missing.length };
  output.info(`Wrote ${flags.output} (${content}, ${describeBytes(size)}).${lack} Its SHA-256 is ${sha256}`, {
    ...counts,
    bytes: size,
    sha256,
  });
  return missing.length === 0;
}
