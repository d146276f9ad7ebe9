import type { TrustRule } from "../domain/access/trust-rules.ts";
import type { Name } from "../domain/address.ts";
import type { AccessPorts } from "./access-ports.ts";
import type { Placement } from "./partitions.ts";
import { makePrivate, makePublic } from "./private-namespaces.ts";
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
  privateNamespaces(): Promise<Name[]>;
  makePrivate(namespace: Name): Promise<void>;
  makePublic(namespace: Name): Promise<void>;
}

export function administration(
  ports: AccessPorts,
  { publicTree, privateTree }: Placement,
  actor: string,
): Administration {
  return {
    tokens: () => listTokens(ports),
    createToken: async (request) => ({ token: await createToken(ports, request, actor) }),
    revokeToken: async (name) => ({ revoked: await revokeToken(ports, name, actor) }),
    rules: () => ports.store.rules(),
    addRule: (rule) => addRule(ports, rule, actor),
    removeRule: (id) => removeRule(ports, id, actor),
    privateNamespaces: () => ports.store.privateNamespaces(),
    makePrivate: (namespace) => makePrivate(ports, publicTree, namespace, actor),
    makePublic: (namespace) => makePublic(ports, privateTree, namespace, actor),
  };
}
