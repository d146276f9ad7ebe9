import type { Address } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { Host } from "../../registry/domain/host.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { type ClientOptions, RegistryClient, SERVICE_IDS } from "../../registry/net/registry-client.ts";
import { checkedToken } from "./api-tokens.ts";
import { credentialFor, readClientSettings } from "./client-settings.ts";

/** A mirror sends no byte of a zip until it has fetched and checked all of it. */
const TIMEOUT = 10 * MINUTE;

/** Clients of other registries, with the tokens and the `host` blocks that tofu would find on this machine. */
export class RegistryClients {
  readonly #settings = readClientSettings();

  constructor(private readonly options: Pick<ClientOptions, "tokenOrigins"> = {}) {
    const [unreadable] = this.#settings.unreadable.filter(({ cause }) => cause !== "ENOENT");
    // Its host blocks may be what keeps a private name from being looked up in public.
    if (unreadable)
      throw new RegistryError("invalid-file", `The CLI configuration ${unreadable.place} cannot be read. Correct it.`);
  }

  /** With `url`, the host is reached there. */
  of(host: Host, kind: Address["kind"], url?: string): RegistryClient {
    if (url) return this.at(url, this.tokenFor(host) ?? this.tokenFor(new URL(url).host));
    const [origin, token, service] = [`https://${host}`, this.tokenFor(host), this.serviceOf(host, kind)];
    return service === undefined ? this.at(origin, token) : this.atService(new URL(service, origin), token);
  }

  at(url: string, token?: string): RegistryClient {
    return new RegistryClient({ ...this.options, url, token, timeout: TIMEOUT });
  }

  /** Like tofu, it sends the host's token to wherever the service is. */
  atService(service: URL, token?: string): RegistryClient {
    return new RegistryClient({ ...this.options, url: service.origin, service, token, timeout: TIMEOUT });
  }

  serviceOf(host: Host, kind: Address["kind"]): string | undefined {
    return this.#settings.hosts.find((block) => block.host === host)?.services[SERVICE_IDS[kind]];
  }

  tokenFor(host: string): string | undefined {
    const credential = credentialFor(this.#settings, host);
    return credential?.token.trim() ? checkedToken(credential) : undefined;
  }
}
