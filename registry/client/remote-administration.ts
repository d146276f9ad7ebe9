import * as z from "zod";
import type { Administration } from "../auth/administration.ts";
import { withoutSecret } from "../auth/tokens.ts";
import type { TrustRule } from "../domain/access/trust-rules.ts";
import type { Hasher } from "../ports/runtime.ts";
import type { ApiClient } from "./api-client.ts";

const ACCESS = "/api/v1/access";

// Checked only far enough to tell an answer from an error, or from another site's.
const list = <T>(): z.ZodType<T[]> => z.array(z.custom<T>());
const rule = z.custom<TrustRule>((json) => typeof (json as TrustRule | undefined)?.id === "number");

export function remoteAdministration(api: ApiClient, hasher: Hasher): Administration {
  return {
    tokens: () => api.json(`GET ${ACCESS}/tokens`, list()),
    createToken: (json) => api.json(`POST ${ACCESS}/tokens`, z.object({ token: z.string() }), { json }),
    revokeToken(name) {
      const id = encodeURIComponent(withoutSecret(name, hasher));
      return api.json(`DELETE ${ACCESS}/tokens/${id}`, z.object({ revoked: z.number() }));
    },
    rules: () => api.json(`GET ${ACCESS}/rules`, list()),
    addRule: (json) => api.json(`POST ${ACCESS}/rules`, rule, { json }),
    removeRule: (id) => api.send(`DELETE ${ACCESS}/rules/${id}`),
    privateNamespaces: () => api.json(`GET ${ACCESS}/namespaces`, list()),
    makePrivate: (namespace) => api.send(`PUT ${ACCESS}/namespaces/${namespace}`),
    makePublic: (namespace) => api.send(`DELETE ${ACCESS}/namespaces/${namespace}`),
  };
}
