import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { DEFAULT_REGISTRIES, type Host, tokenVariable } from "../../registry/domain/host.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { mirroredServicePath } from "../../registry/mirror/paths.ts";
import type { RemoteListing } from "../../registry/net/documents.ts";
import { RegistryClient, SERVICE_IDS } from "../../registry/net/registry-client.ts";
import { RemoteError, unlessMissingThere } from "../../registry/net/remote.ts";
import { checkedToken, registryToken } from "../net/api-tokens.ts";
import { credentialFor, readClientSettings } from "../net/client-settings.ts";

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
  readonly #main: string | undefined;
  readonly #settings = readClientSettings();
  readonly #found = new Map<string, Promise<Found>>();

  constructor(private readonly flags: readonly RegistryFlag[]) {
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
    this.#main = flags.find(({ host }) => host === undefined)?.url;
  }

  find(host: Host, address: Address): Promise<Found> {
    const key = `${host}/${formatAddress(address)}`;
    const found = this.#found.get(key) ?? this.#list(host, address).catch((error: unknown) => explain(error, host));
    this.#found.set(key, found);
    return found;
  }

  engineSource(): RegistryClient {
    if (this.#main) return clientAt(this.#main, this.#mainToken(this.#main));
    throw new RegistryError(
      "invalid-input",
      "--engine-version needs --registry URL, of a registry that serves with --engine.",
    );
  }

  async #list(host: Host, address: Address): Promise<Found> {
    const listed = async (client: RegistryClient): Promise<Found> => ({ ...(await client.versions(address)), client });
    const named = this.flags.find((flag) => flag.host === host)?.url;
    if (named) return listed(clientAt(named, this.#tokenFor(host) ?? this.#tokenFor(new URL(named).host)));
    const main = this.#main;
    const service = this.#settings.hosts.find((block) => block.host === host)?.services[SERVICE_IDS[address.kind]];
    if (main && (DEFAULT_REGISTRIES.includes(host) || host === new URL(main).host)) {
      const token = this.#mainToken(main);
      // That host's own package comes before a local one that shadows it, unless `init` here gets the local one.
      const replacesHost = service?.replace(/\/$/, "") === `${main}/v1/${address.kind}s`;
      const path = mirroredServicePath(host, address.kind);
      const mirrored = serviceAt(new URL(main + path), token);
      const exact = replacesHost ? undefined : await listed(mirrored).catch(unlessMissingThere);
      return exact ?? listed(clientAt(main, token));
    }
    const [origin, token] = [`https://${host}`, this.#tokenFor(host)];
    return listed(service === undefined ? clientAt(origin, token) : serviceAt(new URL(service, origin), token));
  }

  #mainToken(url: string): string | undefined {
    const named = registryToken();
    return named ? checkedToken(named) : this.#tokenFor(new URL(url).host);
  }

  #tokenFor(host: string): string | undefined {
    const credential = credentialFor(this.#settings, host);
    return credential?.token.trim() ? checkedToken(credential) : undefined;
  }
}

const clientAt = (url: string, token?: string): RegistryClient => new RegistryClient({ url, token, timeout: TIMEOUT });

/** Like tofu, it sends the host's token to wherever the service is. */
const serviceAt = (service: URL, token?: string): RegistryClient =>
  new RegistryClient({ url: service.origin, service, token, timeout: TIMEOUT });

function explain(error: unknown, host: Host): never {
  if (!(error instanceof RemoteError)) throw error;
  const remedy =
    error.failure === "unreachable"
      ? `If ${host} is reached at another URL, give --registry ${host}=URL.`
      : error.failure === "missing" &&
        `Check the address. A private package needs ${tokenVariable(host)}, or for --registry URL, TOFU_REGISTRY_TOKEN.`;
  throw remedy ? new RegistryError(error.code, `${error.message} ${remedy}`) : error;
}
