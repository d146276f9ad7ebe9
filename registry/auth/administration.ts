import type { TrustRule } from "../domain/access/trust-rules.ts";
import type { AccessPorts } from "./access-ports.ts";
import { createToken, listTokens, revokeToken, type TokenSummary } from "./tokens.ts";
import { addRule, removeRule } from "./trust.ts";

/** What an operator does about access, on the server's machine or through its API. */
export interface Administration {
  tokens(): Promise<TokenSummary[]>;
  createToken(request: unknown): Promise<{ token: string }>;
  revokeToken(name: string): Promise<{ revoked: number }>;
  rules(): Promise<TrustRule[]>;
  addRule(rule: unknown): Promise<TrustRule>;
  removeRule(id: number): Promise<void>;
}

export function administration(ports: AccessPorts, actor: string): Administration {
  return {
    tokens: () => listTokens(ports),
    createToken: async (request) => ({ token: await createToken(ports, request, actor) }),
    revokeToken: async (name) => ({ revoked: await revokeToken(ports, name, actor) }),
    rules: () => ports.store.rules(),
    addRule: (rule) => addRule(ports, rule, actor),
    removeRule: (id) => removeRule(ports, id, actor),
  };
}
