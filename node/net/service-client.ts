import { RegistryClient } from "../../registry/net/registry-client.ts";
import type { Outbound } from "../../registry/ports/outbound.ts";
import { createClientFetch } from "./client-fetch.ts";

export const SERVICE_IDS = { provider: "providers.v1", module: "modules.v1" } as const;

export function clientOutbound(extraAuthorities?: string): Outbound {
  const send = createClientFetch(extraAuthorities);
  return (url, { headers, signal }) => send(url, { headers, signal, redirect: "manual" });
}

/** A client of a service whose URL is known, as from a `host` block. Like tofu, it sends the host's token there. */
export function serviceClient(
  service: URL,
  token: string | undefined,
  outbound: Outbound,
  timeout?: number,
): RegistryClient {
  const discovery = { [SERVICE_IDS.provider]: service.href, [SERVICE_IDS.module]: service.href };
  return new RegistryClient({
    url: service.origin,
    token,
    timeout,
    outbound: async (url, request) =>
      url.pathname === "/.well-known/terraform.json" ? Response.json(discovery) : outbound(url, request),
  });
}
