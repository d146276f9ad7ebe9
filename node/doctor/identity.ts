import { describeGrant, type Grant, principalSchema } from "../../registry/domain/access/grants.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { ApiClient, ApiError } from "../net/api-client.ts";
import { fixedToken } from "../net/api-tokens.ts";
import { type Diagnosis, quoteRefusal } from "./diagnosis.ts";

export interface TokenIdentity {
  isKnown: boolean;
  grants: Grant[];
  detail: string;
}

/**
 * What the registry makes of the token. The protocols cannot say: they ignore a stranger's token, and answer 404 to
 * one without permission. Undefined if the registry is not a tofu-registry.
 */
export async function identify(diagnosis: Diagnosis, service: URL, token: string): Promise<TokenIdentity | undefined> {
  if (!/\/v1\/(provider|module)s\/?$/.test(service.pathname)) return undefined;
  const url = service.origin + service.pathname.replace(/\/v1\/\w+\/?$/, "");
  const tokens = fixedToken(diagnosis.credential?.place ?? "", token);
  const api = new ApiClient({ url, tokens, fetch: diagnosis.fetch, timeout: 20 * SECOND });
  const subject = `The token in ${tokens.place}`;
  try {
    const { actor, grants } = await api.json("GET /api/v1/whoami", principalSchema);
    const may = [...new Set(grants.map(describeGrant))].join("; ") || "do nothing, since no trust rule matches";
    return { isKnown: true, grants, detail: `${subject} is that of ${actor}, which may ${may}.` };
  } catch (error) {
    if (!(error instanceof ApiError) || error.refusal?.code !== "unauthenticated") return undefined;
    return {
      isKnown: false,
      grants: [],
      detail: `${subject} is ignored by the registry.${quoteRefusal(error.refusal)}`,
    };
  }
}
