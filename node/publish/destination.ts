import {
  type Address,
  formatAddress,
  type ModuleAddress,
  type ProviderAddress,
} from "../../registry/domain/address.ts";
import type { Bytes } from "../../registry/domain/bytes.ts";
import {
  type Consent,
  type Holdings,
  holdingsSchema,
  type ProviderUpload,
  type Publication,
  publicationSchema,
  type UploadQuery,
} from "../../registry/domain/publication.ts";
import { isSafeUrl } from "../../registry/domain/urls.ts";
import { ApiClient, type TokenSource } from "../net/api-client.ts";
import { publisherToken } from "../net/api-tokens.ts";
import { output } from "../output.ts";

export interface Upload<A extends Address = Address> extends UploadQuery {
  address: A;
  version: string;
}

/** The publishing API: a running registry's, or that of a data folder on this machine. */
export interface Destination {
  holdings(address: Address, consent: Consent): Promise<Holdings>;
  /** `root` is the module's folder in its archive. */
  putModule(upload: Upload<ModuleAddress>, archive: Bytes, root: string): Promise<Publication>;
  putProvider(upload: Upload<ProviderAddress>, release: ProviderUpload): Promise<Publication>;
  putPart(address: ProviderAddress, sha256: string, bytes: Bytes): Promise<void>;
}

/** Every request of the publishing API is safe to repeat. */
export function connect(url: string, tokens: TokenSource = publisherToken(url)): ApiClient {
  if (!isSafeUrl(url)) output.warn("The token is sent unencrypted. Use https.");
  return new ApiClient({ url, tokens, attempts: 5 });
}

function pathOf(address: Address, rest: string, query: object = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const path = `/api/v1/${address.kind}s/${formatAddress(address)}/${rest}`;
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export function remoteDestination(api: ApiClient): Destination {
  return {
    holdings: (address, consent) => api.json(`GET ${pathOf(address, "holdings", consent)}`, holdingsSchema),
    putModule: ({ address, version, ...query }, bytes, root) =>
      api.json(`PUT ${pathOf(address, version, { root, ...query })}`, publicationSchema, {
        bytes,
        type: "application/gzip",
      }),
    putProvider: ({ address, version, ...query }, json) =>
      api.json(`PUT ${pathOf(address, version, query)}`, publicationSchema, { json }),
    putPart: (address, sha256, bytes) => api.send(`PUT ${pathOf(address, `parts/${sha256}`)}`, { bytes }),
  };
}

export function putDocs(
  api: ApiClient,
  { address, version }: Upload<ProviderAddress>,
  bytes: Bytes,
): Promise<Publication> {
  return api.json(`PUT ${pathOf(address, `${version}/docs`)}`, publicationSchema, { bytes, type: "application/gzip" });
}
