import { BUNDLE_LIMITS, type BundledProvider, nameOfBundled } from "../../registry/bundle/manifest.ts";
import { packProviderDocs } from "../../registry/docs/pack-docs.ts";
import { storeDocs } from "../../registry/docs/read-source.ts";
import { filesInArchive } from "../../registry/docs/source-files.ts";
import { wholeManifest } from "../../registry/docs/stored-docs.ts";
import { type ProviderAddress, parseAddress } from "../../registry/domain/address.ts";
import { readAll, streamOf } from "../../registry/domain/bytes.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { docsKeyOf } from "../../registry/mirror/docs/docs-keys.ts";
import { readRepository } from "../../registry/mirror/docs/repository-archive.ts";
import { providerSource, repositoryUrlIn } from "../../registry/mirror/provider-source.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import { unlessMissingThere } from "../../registry/net/remote.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";
import type { DocsStore } from "../../registry/ports/docs-store.ts";
import { output } from "../output.ts";

// A provider's docs travel inside bundle.json, since earlier releases refuse any file that they do not expect. They are
// the repository's own files, so an import reads them as it would any source.

/** Adds each provider's docs, from its repository. A bundle is complete without them, so a failure is a warning. */
export async function addDocs(
  providers: readonly BundledProvider[],
  clientFor: (provider: BundledProvider, address: ProviderAddress) => Promise<RegistryClient>,
): Promise<void> {
  let room: number = BUNDLE_LIMITS.docsBytes;
  for (const provider of providers) {
    const [address, name] = [parseAddress(provider.address) as ProviderAddress, nameOfBundled(provider)];
    const { version, checksums } = provider;
    try {
      const client = await clientFor(provider, address);
      if (!providerSource(checksums.url, version))
        provider.source = repositoryUrlIn(await client.sourceOf(address, version).catch(unlessMissingThere));
      const source = providerSource(checksums.url, version, provider.source);
      if (!source) throw new Error("Its registry does not say which repository it is from.");
      const docs = await readRepository(client.remote, source, (archive) =>
        readAll(packProviderDocs(filesInArchive({ archive })).archive, BUNDLE_LIMITS.docsBytes, "The packed text"),
      );
      if (docs.length > room) throw new Error("The bundle has no room for more docs. Make several bundles.");
      room -= docs.length;
      provider.docs = Buffer.from(docs).toString("base64");
      output.info(`Gathered the docs of ${name}`, { package: name });
    } catch (error) {
      output.warn(`The bundle lacks the docs of ${name}. ${messageOf(error)}`, { package: name });
    }
  }
}

/** Stores the docs that came with a provider, unless it has some. `blobs` are its upstream's permanent ones. */
export async function importDocs(provider: BundledProvider, docs: DocsStore, blobs: Blobs, now: number): Promise<void> {
  const { host, version, checksums } = provider;
  const [address, name] = [parseAddress(provider.address), nameOfBundled(provider)];
  const key = docsKeyOf(host, address, version, "repository");
  if (!provider.docs || (await wholeManifest(blobs, (await docs.get(key))?.manifest))) return;
  const ref = providerSource(checksums.url, version, provider.source)?.ref ?? version;
  try {
    const manifest = await storeDocs(blobs, address, {
      archive: streamOf(Buffer.from(provider.docs, "base64")),
      ref,
      root: "",
    });
    await docs.put({ ...key, manifest, attemptedAt: now, bytes: 0 });
  } catch (error) {
    output.warn(`The docs of ${name} could not be read, and it installs without them. ${messageOf(error)}`);
  }
}
