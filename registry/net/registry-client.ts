import type * as z from "zod";
import {
  type Address,
  formatAddress,
  type ModuleAddress,
  type ProviderAddress,
  spellingOf,
} from "../domain/address.ts";
import { encodeText, readAll } from "../domain/bytes.ts";
import { messageOf } from "../domain/errors.ts";
import { checked, parseJson } from "../domain/json-file.ts";
import { MIB } from "../domain/limits.ts";
import { platformOf } from "../domain/package-entry.ts";
import { HOUR } from "../domain/time.ts";
import {
  detailsSchema,
  discoverySchema,
  moduleDownloadSchema,
  moduleListSchema,
  providerDownloadSchema,
  providerListSchema,
  type RemoteListing,
  timeOf,
  versionsIn,
} from "./documents.ts";
import { Remote, RemoteError, type RemoteOptions, type Reply, unlessMissingThere, withoutQuery } from "./remote.ts";

export const DOCUMENT_BYTES = 8 * MIB;
export const SERVICE_IDS = { provider: "providers.v1", module: "modules.v1" } as const;

export interface ClientOptions extends Omit<RemoteOptions, "credentials"> {
  /** Where `/.well-known/terraform.json` is, without a final slash. */
  url: string;
  /** Sent with discovery, lists and download metadata, and never with a file. */
  token?: string;
  /** The URL of the one service that is asked, if it is known, as from a `host` block. Discovery is then skipped. */
  service?: URL;
}

/** Absolute URLs that end in a slash. */
export type Services = Partial<Record<Address["kind"], string>>;

/** One platform of one version, with absolute URLs. */
export interface RemotePackage {
  platform: string;
  protocols: string[];
  filename: string;
  shasum: string;
  url: string;
  checksumsUrl: string;
  signatureUrl?: string;
  /** Armored. */
  keys: string[];
}

/** The clients' JSON decoder matches field names in any case. */
function withLowerCaseFields(json: unknown): unknown {
  if (Array.isArray(json)) return json.map(withLowerCaseFields);
  if (typeof json !== "object" || json === null) return json;
  return Object.fromEntries(
    Object.entries(json).map(([field, value]) => [field.toLowerCase(), withLowerCaseFields(value)]),
  );
}

async function documentIn<T>({ url, body }: Reply, schema: z.ZodType<T>): Promise<T> {
  try {
    // It also replaces bytes that are not UTF-8.
    const text = new TextDecoder().decode(await readAll(body, DOCUMENT_BYTES, "It"));
    return checked(schema, withLowerCaseFields(parseJson(encodeText(text))));
  } catch (error) {
    if (error instanceof RemoteError) throw error;
    throw new RemoteError("malformed", `${withoutQuery(url)} is not what the protocol describes: ${messageOf(error)}`);
  }
}

function resolved(link: string, { url }: Reply): string {
  if (URL.canParse(link, url)) return new URL(link, url).href;
  throw new RemoteError("malformed", `${withoutQuery(url)} holds a link that is no URL.`);
}

function tokenWithheld(registry: string, url: URL, { httpStatus }: RemoteError): RemoteError {
  return new RemoteError(
    "denied",
    `${withoutQuery(url)} answered ${httpStatus}. It was not sent the token for ${registry}, since it is on another origin. To send it there, the operator adds --upstream-origin ${url.origin}`,
    { httpStatus },
  );
}

/** A client of the provider and module registry protocols. Every failure is a `RemoteError`. */
export class RegistryClient {
  /** For the files that the answers point to. */
  readonly remote: Remote;
  readonly url: string;
  readonly #service?: string;
  /** The same client with no token. Undefined if this one has none. */
  readonly withoutToken?: RegistryClient;
  #discovered?: { services: Services; at: number };

  constructor({ url, token, service, ...options }: ClientOptions) {
    const credentials = token ? { origin: new URL(url).origin, token } : undefined;
    this.remote = new Remote({ ...options, credentials });
    this.url = url;
    this.withoutToken = credentials && new RegistryClient({ ...options, url, service });
    this.#service = service?.href.replace(/\/?$/, "/");
  }

  async discover({ afresh = false } = {}): Promise<Services> {
    if (!afresh && this.#discovered && Date.now() - this.#discovered.at < HOUR) return this.#discovered.services;
    const read = async (reply: Reply): Promise<Services> => {
      const document = await documentIn(reply, discoverySchema);
      const [provider, module] = [document[SERVICE_IDS.provider], document[SERVICE_IDS.module]].map((link) =>
        typeof link === "string" ? resolved(link, reply).replace(/\/?$/, "/") : undefined,
      );
      return { provider, module };
    };
    const services = await this.remote
      .document(`${this.url}/.well-known/terraform.json`, read, true)
      .catch(unlessMissingThere);
    if (!services) {
      const message = `${this.url} is no registry: it has no /.well-known/terraform.json. Check the URL.`;
      throw new RemoteError("malformed", message, { httpStatus: 404 });
    }
    this.#discovered = { services, at: Date.now() };
    return services;
  }

  /** Where one of the two protocols is, if it is served. */
  async serviceOf(kind: Address["kind"]): Promise<string | undefined> {
    return this.#service ?? (await this.discover())[kind];
  }

  /** An answer of some other API of the registry's, with its fields' names in lower case. */
  json<T>(url: string | URL, schema: z.ZodType<T>): Promise<T> {
    return this.remote.document(url, (reply) => documentIn(reply, schema), true);
  }

  versions(address: Address): Promise<RemoteListing> {
    return this.#ask(address, "versions", async (reply) => {
      if (address.kind === "provider") {
        const { versions, warnings } = await documentIn(reply, providerListSchema);
        return { ...versionsIn(versions), warnings };
      }
      const { modules, warnings } = await documentIn(reply, moduleListSchema);
      return { ...versionsIn(modules[0]?.versions ?? null), warnings, source: modules[0]?.source };
    });
  }

  /** From a route that is no part of the protocol, but that several registries have. */
  publishedAt(address: Address, version: string): Promise<number | undefined> {
    return this.#ask(address, version, async (reply) => timeOf((await documentIn(reply, detailsSchema)).published_at));
  }

  /** From the same route: the URL of its repository. */
  sourceOf(address: Address, version: string): Promise<string | undefined> {
    return this.#ask(address, version, async (reply) => (await documentIn(reply, detailsSchema)).source);
  }

  providerPackage(address: ProviderAddress, version: string, platform: string): Promise<RemotePackage> {
    return this.#ask(address, `${version}/download/${platform.replace("_", "/")}`, async (reply) => {
      const { os, arch, ...download } = await documentIn(reply, providerDownloadSchema);
      if (os && arch && platformOf({ os, arch }) !== platform)
        throw new RemoteError("missing", `${withoutQuery(reply.url)} describes another platform.`);
      return {
        platform,
        protocols: download.protocols,
        filename: download.filename,
        shasum: download.shasum,
        url: resolved(download.download_url, reply),
        checksumsUrl: resolved(download.shasums_url, reply),
        signatureUrl: download.shasums_signature_url ? resolved(download.shasums_signature_url, reply) : undefined,
        keys: (download.signing_keys?.gpg_public_keys ?? []).map((key) => key.ascii_armor),
      };
    });
  }

  /** A go-getter address. A relative one is made absolute, as clients do. */
  moduleLocation(address: ModuleAddress, version: string): Promise<string> {
    return this.#ask(address, `${version}/download`, async (reply) => {
      const location = reply.headers.get("x-terraform-get") || (await documentIn(reply, moduleDownloadSchema)).location;
      if (!location) throw new RemoteError("malformed", `${withoutQuery(reply.url)} names no location.`);
      return /^\.{0,2}\//.test(location) ? resolved(location, reply) : location;
    });
  }

  async #ask<T>(address: Address, path: string, consume: (reply: Reply) => Promise<T>): Promise<T> {
    const service = await this.serviceOf(address.kind);
    if (!service) throw new RemoteError("missing", `${this.url} serves no ${address.kind}s.`);
    const url = new URL(`${service}${formatAddress(address)}/${path}`);
    const askAsWritten = (error: unknown): Promise<T> => {
      if (spellingOf(address) === formatAddress(address)) throw error;
      unlessMissingThere(error);
      return this.remote.document(`${service}${spellingOf(address)}/${path}`, consume, true);
    };
    return this.remote
      .document(url, consume, true)
      .catch(askAsWritten)
      .catch((error: unknown) => {
        const isWithheld = this.withoutToken && !this.remote.mayGetToken(url);
        // Without the token, a private package may look like a missing one.
        const isRefused = error instanceof RemoteError && ["denied", "missing"].includes(error.failure);
        throw isWithheld && isRefused ? tokenWithheld(this.url, url, error) : error;
      });
  }
}
