import * as z from "zod";
import type { Principal } from "../domain/access/grants.ts";
import type { RuleSummary } from "../domain/access/trust-rules.ts";
import type { AccessPorts } from "./access-ports.ts";
import { readHoldings } from "./admin/admins.ts";
import { type BlockResult, type BlockSummary, blockPerson, listBlocks, unblockPerson } from "./admin/blocks.ts";
import { type Limit, type LimitChange, readLimit, setLimit } from "./admin/lifetimes.ts";
import { createToken, type NewToken, revokeToken, rotateToken, tokensFor } from "./admin/named-tokens.ts";
import { addRule, removeRule, rulesFor } from "./admin/rules.ts";
import type { TokenSummary } from "./tokens.ts";

export const outlastingSchema = z.object({
  outlasting: z
    .array(z.string())
    .optional()
    .describe("The tokens and rules that still work, though this change ended their maker's access."),
});
export type Outlasting = z.infer<typeof outlastingSchema>;

/** What an admin does about access, on the server's machine or through its API. */
export interface Administration {
  tokens(): Promise<TokenSummary[]>;
  createToken(request: unknown): Promise<NewToken>;
  rotateToken(name: string, request: unknown): Promise<NewToken>;
  revokeToken(name: string): Promise<{ revoked: number } & Outlasting>;
  rules(): Promise<RuleSummary[]>;
  addRule(rule: unknown): Promise<RuleSummary>;
  removeRule(id: number): Promise<Outlasting>;
  limit(): Promise<Limit>;

  // Only for an admin of the whole registry, which their routes enforce.
  setLimit(request: unknown): Promise<LimitChange>;
  blocks(): Promise<BlockSummary[]>;
  block(name: string): Promise<BlockResult & Outlasting>;
  unblock(name: string): Promise<void>;
}

export function administration(ports: AccessPorts, admin: Principal): Administration {
  async function outlasting(): Promise<string[]> {
    const holdings = await readHoldings(ports);
    const tokens = tokensFor(admin, holdings, ports.clock.now()).filter((token) => token.outlasts_maker);
    const rules = rulesFor(admin, holdings).filter((rule) => rule.outlasts_maker);
    return [...tokens.map(({ name }) => `token ${name}`), ...rules.map(({ id }) => `rule ${id}`)];
  }
  async function endAccess<T>(change: () => Promise<T>): Promise<T & Outlasting> {
    const before = await outlasting();
    const result = await change();
    const added = (await outlasting()).filter((name) => !before.includes(name));
    return { ...result, outlasting: added.length > 0 ? added : undefined };
  }

  return {
    tokens: async () => tokensFor(admin, await readHoldings(ports), ports.clock.now()),
    createToken: (request) => createToken(ports, request, admin),
    rotateToken: (name, request) => rotateToken(ports, name, request, admin),
    revokeToken: (name) => endAccess(async () => ({ revoked: await revokeToken(ports, name, admin) })),
    rules: async () => rulesFor(admin, await readHoldings(ports)),
    addRule: (rule) => addRule(ports, rule, admin),
    removeRule: (id) => endAccess(() => removeRule(ports, id, admin)),
    limit: () => readLimit(ports),
    setLimit: (request) => setLimit(ports, request, admin.actor),
    blocks: () => listBlocks(ports),
    block: (name) => endAccess(() => blockPerson(ports, name, admin)),
    unblock: (name) => unblockPerson(ports, name, admin.actor),
  };
}
