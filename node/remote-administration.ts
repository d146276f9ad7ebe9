import type { Administration } from "../registry/auth/administration.ts";
import { withoutSecret } from "../registry/auth/tokens.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";
import { isSafeUrl } from "../registry/domain/urls.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import { createClientFetch } from "./net/client-fetch.ts";
import { networkFault } from "./net/network-faults.ts";
import { sendableToken } from "./publish/publisher-token.ts";

/** The client of the access API. */
export function remoteAdministration(registry: string): Administration {
  const token = sendableToken(process.env.TOFU_REGISTRY_TOKEN || process.env.TOFU_REGISTRY_ADMIN_TOKEN || "");
  if (!token) throw new RegistryError("invalid-input", "Put an admin token, and nothing else, in TOFU_REGISTRY_TOKEN.");
  if (!isSafeUrl(registry))
    throw new RegistryError("invalid-input", "An admin token travels only over https. Use that.");
  const send = createClientFetch(process.env.NODE_EXTRA_CA_CERTS);

  async function call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const url = new URL(`${registry}/api/v1/access/${path}`);
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const signal = AbortSignal.timeout(MINUTE);
    const response = await send(url, { method, headers, body: JSON.stringify(body), redirect: "manual", signal }).catch(
      (error: unknown) => {
        throw new RegistryError("upstream-unavailable", networkFault(error, url).detail);
      },
    );
    const answer = (await response.json().catch(() => undefined)) as { errors?: unknown[] } | undefined;
    if (response.status === 204 || (response.ok && answer)) return answer as T;
    const said =
      answer?.errors?.[0] ?? `${registry} answered ${response.status}, and not as a registry. Check the URL.`;
    throw new RegistryError(response.status === 400 ? "invalid-input" : "upstream-unavailable", String(said));
  }

  return {
    tokens: () => call("GET", "tokens"),
    createToken: (request) => call("POST", "tokens", request),
    revokeToken: (name) => call("DELETE", `tokens/${encodeURIComponent(withoutSecret(name, nodeHasher))}`),
    rules: () => call("GET", "rules"),
    addRule: (rule) => call("POST", "rules", rule),
    removeRule: (id) => call("DELETE", `rules/${id}`),
    privateNamespaces: () => call("GET", "namespaces"),
    makePrivate: (namespace) => call("PUT", `namespaces/${namespace}`),
    makePublic: (namespace) => call("DELETE", `namespaces/${namespace}`),
  };
}
