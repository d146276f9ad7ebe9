import type { Administration } from "../../registry/admin/administration.ts";
import type { CoreParts } from "../../registry/app.ts";
import type { Principal } from "../../registry/domain/access/grants.ts";
import type { Address, ProviderAddress } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { isSafeUrl } from "../../registry/domain/urls.ts";
import { beginUpload, type Uploader } from "../../registry/publish/begin-upload.ts";
import { holdingsOf } from "../../registry/publish/holdings.ts";
import { publishModule } from "../../registry/publish/publish-module.ts";
import { publishProvider } from "../../registry/publish/publish-provider.ts";
import { refusedPublication } from "../../registry/publish/record-version.ts";
import { UploadedParts } from "../../registry/publish/uploaded-parts.ts";
import { administerLocally } from "../administration.ts";
import type { TokenSource } from "../net/api-client.ts";
import { adminToken, publisherToken, registryToken } from "../net/api-tokens.ts";
import { connect, type Destination, remoteDestination } from "../publish/destination.ts";
import { remoteAdministration } from "../remote-administration.ts";
import { type LocalOptions, openWorkspace } from "../workspace.ts";

export type DestinationFlags = { dryRun?: boolean } & (
  | { registry: string }
  | (LocalOptions & { registry?: undefined })
);

function localDestination({ adapters, partitions, mirror }: CoreParts, principal: Principal): Destination {
  const uploaderOf = async (address: Address): Promise<Uploader> => ({
    principal,
    partition: await partitions.forPublishing(address),
    partitions,
    wouldHide: (hidden) => mirror().wouldHide(partitions.public, hidden),
  });
  const partsOf = (address: ProviderAddress): UploadedParts =>
    new UploadedParts(adapters.uploads, partitions.public.ports.hasher, address);
  return {
    holdings: async (address, consent) => holdingsOf(await uploaderOf(address), address, consent),
    async putModule({ address, version, ...query }, archive, root) {
      const [ports, request] = await beginUpload(await uploaderOf(address), address, version, query);
      return publishModule(ports, request, streamOf(archive), root).catch(refusedPublication);
    },
    async putProvider({ address, version, ...query }, release) {
      const [ports, request] = await beginUpload(await uploaderOf(address), address, version, query);
      return publishProvider(ports, request, partsOf(address), release, version);
    },
    putPart: (address, sha256, bytes) => partsOf(address).receive(sha256, streamOf(bytes), bytes.length),
  };
}

function tokensFor(url: string): TokenSource {
  if (registryToken() || !process.env.TOFU_REGISTRY_ADMIN_TOKEN) return publisherToken(url);
  if (isSafeUrl(url)) return adminToken("TOFU_REGISTRY_ADMIN_TOKEN");
  throw new RegistryError("invalid-input", "An admin token travels only over https. Use that.");
}

/** Works on this machine's state, or with `registry` on a running registry. `admin` serves only an admin's token. */
export async function withDestination<T>(
  flags: DestinationFlags,
  work: (destination: Destination, admin: Administration) => Promise<T>,
): Promise<T> {
  if (flags.registry !== undefined) {
    const api = connect(flags.registry, tokensFor(flags.registry));
    return work(remoteDestination(api), remoteAdministration(api));
  }
  using workspace = await openWorkspace({ data: flags.data, state: flags.state, create: !flags.dryRun });
  return await administerLocally(workspace, {}, (admin, core, principal) =>
    work(localDestination(core, principal), admin),
  );
}
