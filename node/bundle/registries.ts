import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { DEFAULT_REGISTRIES, type Host, tokenVariable } from "../../registry/domain/host.ts";
import { mirroredServicePath } from "../../registry/mirror/paths.ts";
import type { RemoteListing } from "../../registry/net/documents.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import { RemoteError, unlessMissingThere } from "../../registry/net/remote.ts";
import { checkedToken, registryToken } from "../net/api-tokens.ts";
import { RegistryClients } from "../net/registry-clients.ts";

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
  readonly #clients = new RegistryClients();
  readonly #found = new Map<string, Promise<Found>>();

  constructor(private readonly flags: readonly RegistryFlag[]) {
    if (new Set(flags.map(({ host }) => host)).size < flags.length) {
      throw new RegistryError(
        "invalid-input",
        "Give at most one plain --registry URL, and one HOST=URL for each host.",
      );
    }
    this.#main = flags.find(({ host }) => host === undefined)?.url;
  }

  find(host: Host, address: Address): Promise<Found> {
    const key = `${host}/${formatAddress(address)}`;
    const found = this.#found.get(key) ?? this.#list(host, address).catch((error: unknown) => explain(error, host));
    this.#found.set(key, found);
    return found;
  }

  engineSource(): RegistryClient {
    if (this.#main) return this.#clients.at(this.#main, this.#mainToken(this.#main));
    throw new RegistryError(
      "invalid-input",
      "--engine-version needs --registry URL, of a registry that serves with --engine.",
    );
  }

  async #list(host: Host, address: Address): Promise<Found> {
    const listed = async (client: RegistryClient): Promise<Found> => ({ ...(await client.versions(address)), client });
    const named = this.flags.find((flag) => flag.host === host)?.url;
    const main = this.#main;
    if (!named && main && (DEFAULT_REGISTRIES.includes(host) || host === new URL(main).host)) {
      const service = this.#clients.serviceOf(host, address.kind);
      const token = this.#mainToken(main);
      // That host's own package comes before a local one that shadows it, unless `init` here gets the local one.
      const replacesHost = service?.replace(/\/$/, "") === `${main}/v1/${address.kind}s`;
      const path = mirroredServicePath(host, address.kind);
      const mirrored = this.#clients.atService(new URL(main + path), token);
      const exact = replacesHost ? undefined : await listed(mirrored).catch(unlessMissingThere);
      return exact ?? listed(this.#clients.at(main, token));
    }
    return listed(this.#clients.of(host, address.kind, named));
  }

  #mainToken(url: string): string | undefined {
    const named = registryToken();
    return named ? checkedToken(named) : this.#clients.tokenFor(new URL(url).host);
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
