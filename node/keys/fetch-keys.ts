import type { ProviderAddress } from "../../registry/domain/address.ts";
import { tokenFor, tokenVariable, type UpstreamAddress } from "../../registry/domain/host.ts";
import { servedKeys } from "../../registry/mirror/served-keys.ts";
import { RegistryClient } from "../../registry/net/registry-client.ts";
import { GuardedOutbound } from "../net/guarded-outbound.ts";

export interface KeyOrigin {
  from: UpstreamAddress;
  upstreamOrigin?: string[];
  version?: string;
}

export function fetchServedKeys(address: ProviderAddress, options: KeyOrigin): ReturnType<typeof servedKeys> {
  const { host, url } = options.from;
  const outbound = new GuardedOutbound();
  const client = new RegistryClient({
    url,
    outbound: outbound.send,
    trustedOrigins: [new URL(url).origin, ...(options.upstreamOrigin ?? [])],
    token: tokenFor(host, process.env),
    tokenVariable: tokenVariable(host),
  });
  return servedKeys(client, address, options.version).finally(() => outbound.close());
}
