import { memoize, once, uniq } from "es-toolkit";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type Host, tokenVariable } from "../../registry/domain/host.ts";
import { sourceUrl } from "../../registry/domain/publication.ts";
import { isSafeUrl } from "../../registry/domain/urls.ts";
import type { RemoteListing, RemoteVersion } from "../../registry/net/documents.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import { RemoteError } from "../../registry/net/remote.ts";
import { needsRegistryToken } from "../bundle/credentials.ts";
import { RegistryClients } from "../net/registry-clients.ts";
import { output } from "../output.ts";
import { type Catalogue, catalogueOf, unlessNotOffered } from "./catalogues.ts";
import type { Verdict } from "./report.ts";

/** Without a URL, the host is reached where tofu would reach it. */
export interface RegistryName {
  host: Host;
  url?: string;
}

/** A package as the other registry lists it. */
export interface OtherPackage<A extends Address = Address> extends RemoteListing {
  address: A;
  /** With its host. */
  name: string;
  client: RegistryClient;
  dateOf(version: RemoteVersion): Promise<number | undefined>;
  /** Whether the list of versions, or the links that `ask` gets, are not given out without the token. */
  needsToken(ask: (client: RegistryClient) => Promise<unknown>): Promise<boolean>;
}

export function wouldBecomePublic({ namespace }: Address): Verdict {
  return {
    outcome: "refused",
    reason: `It needs credentials there, and here anyone could read it. Run \`private add ${namespace}\` first, or add --all-public.`,
  };
}

/** A shell cannot spell the variable of a host that has a port. */
function tokenPlace(host: Host): string {
  return `the token in ${host.includes(":") ? "TF_TOKEN_NAME, with --from NAME=URL" : tokenVariable(host)}`;
}

/** The registry that is imported from. */
export class OtherRegistry {
  readonly host: Host;
  readonly #clientOf: (kind: Address["kind"]) => RegistryClient;
  readonly #catalogues = new Map<Address["kind"], Catalogue>();

  /** Its token goes to no origin but its own and the `tokenOrigins`. */
  constructor({ host, url }: RegistryName, tokenOrigins: readonly string[] = []) {
    const clients = new RegistryClients({ tokenOrigins });
    this.host = host;
    this.#clientOf = memoize((kind: Address["kind"]) => clients.of(host, kind, url));
    if (url && !isSafeUrl(url))
      output.warn(`${url} is not encrypted, so its token, files and keys are open to the network. Use https.`);
  }

  async packagesIn(namespace: string): Promise<string[]> {
    // A `host` block may name only one service, and then the host itself must not be asked.
    const kind = this.#clientOf("module").url === `https://${this.host}` ? "provider" : "module";
    const remedy = `Check the namespace and ${tokenPlace(this.host)}, or name each package.`;
    const found = await (await this.#catalogue(kind)).packagesIn(namespace).catch((error: unknown) => {
      unlessNotOffered(error);
      throw new RegistryError("not-found", `Its packages cannot be listed: ${(error as Error).message} ${remedy}`);
    });
    if (found.length > 0) return uniq(found).sort();
    throw new RegistryError("not-found", `${this.host} lists no package in ${namespace}. ${remedy}`);
  }

  async open<A extends Address>(address: A): Promise<OtherPackage<A>> {
    const client = this.#clientOf(address.kind);
    const listing = await client.versions(address).catch((error: unknown) => {
      if (!(error instanceof RemoteError) || !["missing", "denied"].includes(error.failure)) throw error;
      const remedy = `Check the address. A private package needs ${tokenPlace(this.host)}.`;
      throw new RegistryError(error.code, `${error.message} ${remedy}`);
    });
    const isDated = listing.versions.every(({ time }) => time !== undefined);
    const dates = isDated
      ? undefined
      : await this.#catalogue(address.kind)
          .then((catalogue) => catalogue.datesOf?.(address))
          .catch(unlessNotOffered);
    const isListClosed = once(() => needsRegistryToken(client, (asked) => asked.versions(address).then(() => true)));
    return {
      ...listing,
      source: sourceUrl.safeParse(listing.source).data,
      address,
      name: `${this.host}/${formatAddress(address)}`,
      client,
      dateOf: async ({ version, time }) =>
        time ?? dates?.get(version) ?? client.publishedAt(address, version).catch(unlessNotOffered),
      needsToken: async (ask) => (await isListClosed()) || needsRegistryToken(client, ask),
    };
  }

  async #catalogue(kind: Address["kind"]): Promise<Catalogue> {
    const catalogue = this.#catalogues.get(kind) ?? (await catalogueOf(this.#clientOf(kind)));
    this.#catalogues.set(kind, catalogue);
    return catalogue;
  }
}
