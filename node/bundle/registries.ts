import { DEFAULT_REGISTRIES } from "../../registry/client/client-config.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type Host, tokenVariable } from "../../registry/domain/host.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { mirroredModulesPath, mirroredProvidersPath } from "../../registry/mirror/paths.ts";
import type { RemoteListing } from "../../registry/net/documents.ts";
import { RegistryClient } from "../../registry/net/registry-client.ts";
import { RemoteError, unlessMissingThere } from "../../registry/net/remote.ts";
import { credentialFor, readClientSettings } from "../net/client-settings.ts";
import { clientOutbound, SERVICE_IDS, serviceClient } from "../net/service-client.ts";
import { fixedToken } from "../publish/publisher-token.ts";

/** A mirror sends no byte of a zip until it has fetched and checked all of it. */
const TIMEOUT = 10 * MINUTE;

/** `--registry URL` or `--registry HOST=URL` */
export interface RegistryFlag {
  host?: Host;
  url: string;
}

export interface Found extends RemoteListing {
  client: RegistryClient;
}

/**
 * Finds each package where tofu would, unless `--registry` says otherwise. A plain URL answers for its own host and
 * the default ones, and never for a third: the same name on another registry may be a stranger's package.
 */
export class Registries {
  readonly #flags: readonly RegistryFlag[];
  readonly #main: string | undefined;
  readonly #settings = readClientSettings();
  readonly #outbound = clientOutbound(process.env.NODE_EXTRA_CA_CERTS);
  readonly #found = new Map<string, Promise<Found>>();

  constructor(flags: readonly RegistryFlag[]) {
    if (new Set(flags.map(({ host }) => host)).size < flags.length) {
      throw new RegistryError(
        "invalid-input",
        "Give at most one plain --registry URL, and one HOST=URL for each host.",
      );
    }
    const [unreadable] = this.#settings.unreadable.filter(({ cause }) => cause !== "ENOENT");
    // Its host blocks may be what keeps a private name from being looked up in public.
    if (unreadable)
      throw new RegistryError("invalid-file", `The CLI configuration ${unreadable.place} cannot be read. Correct it.`);
    this.#flags = flags;
    this.#main = flags.find(({ host }) => host === undefined)?.url;
  }

  find(host: Host, address: Address): Promise<Found> {
    const key = `${host}/${formatAddress(address)}`;
    const found = this.#found.get(key) ?? this.#list(host, address).catch((error: unknown) => explain(error, host));
    this.#found.set(key, found);
    return found;
  }

  async engineSource(): Promise<RegistryClient> {
    if (this.#main) return this.#clientAt(this.#main, await this.#mainToken(this.#main));
    throw new RegistryError(
      "invalid-input",
      "--engine-version needs --registry URL, of a registry that serves with --engine.",
    );
  }

  async #list(host: Host, address: Address): Promise<Found> {
    const listed = async (client: RegistryClient): Promise<Found> => ({ ...(await client.versions(address)), client });
    const named = this.#flags.find((flag) => flag.host === host)?.url;
    if (named)
      return listed(this.#clientAt(named, (await this.#tokenFor(host)) ?? (await this.#tokenFor(new URL(named).host))));
    const main = this.#main;
    const service = this.#settings.hosts.find((block) => block.host === host)?.services[SERVICE_IDS[address.kind]];
    if (main && (DEFAULT_REGISTRIES.includes(host) || host === new URL(main).host)) {
      const token = await this.#mainToken(main);
      // That host's own package comes before a local one that shadows it, unless `init` here gets the local one.
      const standsIn = service?.replace(/\/$/, "") === `${main}/v1/${address.kind}s`;
      const path = address.kind === "module" ? mirroredModulesPath(host) : mirroredProvidersPath(host);
      const mirrored = serviceClient(new URL(`${main}${path}/`), token, this.#outbound, TIMEOUT);
      const exact = standsIn ? undefined : await listed(mirrored).catch(unlessMissingThere);
      return exact ?? listed(this.#clientAt(main, token));
    }
    const token = await this.#tokenFor(host);
    if (service === undefined) return listed(this.#clientAt(`https://${host}`, token));
    return listed(serviceClient(new URL(service, `https://${host}/`), token, this.#outbound, TIMEOUT));
  }

  #clientAt(url: string, token: string | undefined): RegistryClient {
    return new RegistryClient({ url, token, outbound: this.#outbound, timeout: TIMEOUT });
  }

  async #mainToken(url: string): Promise<string | undefined> {
    const token = process.env.TOFU_REGISTRY_TOKEN?.trim();
    return token ? fixedToken("TOFU_REGISTRY_TOKEN", token).token() : this.#tokenFor(new URL(url).host);
  }

  async #tokenFor(host: string): Promise<string | undefined> {
    const credential = credentialFor(this.#settings, host);
    return credential?.token.trim() ? fixedToken(credential.place, credential.token).token() : undefined;
  }
}

function explain(error: unknown, host: Host): never {
  if (!(error instanceof RemoteError)) throw error;
  const remedy =
    error.failure === "unreachable"
      ? `If ${host} is reached at another URL, give --registry ${host}=URL.`
      : error.failure === "missing" &&
        `Check the address. A private package needs ${tokenVariable(host)}, or for --registry URL, TOFU_REGISTRY_TOKEN.`;
  throw remedy ? new RegistryError(error.code, `${error.message} ${remedy}`) : error;
}
