import * as z from "zod";
import type { AccessPorts } from "../../auth/access-ports.ts";
import { readHoldings } from "../../auth/admin/admins.ts";
import {
  blockPerson,
  blockResultSchema,
  blockSummarySchema,
  listBlocks,
  personNameSchema,
  unblockPerson,
} from "../../auth/admin/blocks.ts";
import { limitChangeSchema, limitSchema, readLimit, setLimit } from "../../auth/admin/lifetimes.ts";
import {
  createToken,
  newTokenSchema,
  revokeToken,
  rotateToken,
  rotationSchema,
  tokenRequestSchema,
  tokensFor,
} from "../../auth/admin/named-tokens.ts";
import { addRule, removeRule, rulesFor } from "../../auth/admin/rules.ts";
import { tokenSummarySchema } from "../../auth/tokens.ts";
import { ruleSchema, ruleSummarySchema } from "../../domain/access/trust-rules.ts";
import { WHY } from "../../domain/reason.ts";
import { outlastsMaker, receiversOf } from "../../notify/reach.ts";
import { type AdminContext, NO_INPUT, operation } from "../operation.ts";

const outlastingSchema = z.object({
  outlasting: z
    .array(z.string())
    .optional()
    .describe("The tokens, rules and receivers that still work, though this change ended their maker's access."),
});
export type Outlasting = z.infer<typeof outlastingSchema>;

const because = ({ access }: AdminContext, reason: string | undefined): AccessPorts => ({ ...access, reason });

async function outlasting({ access, principal }: AdminContext): Promise<string[]> {
  const holdings = await readHoldings(access);
  const tokens = tokensFor(principal, holdings, access.clock.now()).filter((token) => token.outlasts_maker);
  const rules = rulesFor(principal, holdings).filter((rule) => rule.outlasts_maker);
  const receivers = (await receiversOf(access, principal)).filter((receiver) => outlastsMaker(receiver, holdings));
  return [
    ...tokens.map(({ name }) => `token ${name}`),
    ...rules.map(({ id }) => `rule ${id}`),
    ...receivers.map(({ id }) => `receiver ${id}`),
  ];
}

async function endAccess<T>(context: AdminContext, change: () => Promise<T>): Promise<T & Outlasting> {
  const before = await outlasting(context);
  const result = await change();
  const added = (await outlasting(context)).filter((name) => !before.includes(name));
  return { ...result, outlasting: added.length > 0 ? added : undefined };
}

const NEW_SECRET = "The secret, which is never shown again.";

/** What `token`, `trust` and `person` do. */
export const ACCESS_OPERATIONS = {
  listTokens: operation({
    request: "GET /access/tokens",
    summary: "The tokens and people's sign-ins",
    right: "admin",
    input: NO_INPUT,
    output: ["Oldest first.", z.array(tokenSummarySchema)],
    run: async ({ access, principal }) => tokensFor(principal, await readHoldings(access), access.clock.now()),
  }),
  createToken: operation({
    request: "POST /access/tokens",
    summary: "Make a token",
    right: "admin",
    input: tokenRequestSchema,
    output: [NEW_SECRET, newTokenSchema, 201],
    run: (context, request) => createToken(because(context, request.reason), request, context.principal),
  }),
  rotateToken: operation({
    request: "POST /access/tokens/:name/rotate",
    summary: "Give a token a new secret, and end the old one after an overlap",
    right: "admin",
    input: rotationSchema.extend({ name: z.string(), ...WHY }),
    output: [NEW_SECRET, newTokenSchema, 201],
    run: (context, { name, reason, ...rotation }) =>
      rotateToken(because(context, reason), name, rotation, context.principal),
  }),
  revokeToken: operation({
    request: "DELETE /access/tokens/:name",
    summary: "Revoke a token by its name or as sha256:HASH, or all of a person's sign-ins",
    right: "admin",
    input: z.strictObject({ name: z.string(), ...WHY }),
    output: ["How many were revoked.", outlastingSchema.extend({ revoked: z.number() })],
    run: (context, { name, reason }) =>
      endAccess(context, async () => ({
        revoked: await revokeToken(because(context, reason), name, context.principal),
      })),
  }),
  getTokenLimit: operation({
    request: "GET /access/token-limit",
    summary: "The longest lifetime of a token",
    right: "admin",
    input: NO_INPUT,
    output: ["The limit.", limitSchema],
    run: ({ access }) => readLimit(access),
  }),
  setTokenLimit: operation({
    request: "PUT /access/token-limit",
    summary: "Set the longest lifetime of tokens and sign-ins, those that exist too",
    right: "registry-admin",
    input: limitSchema.extend(WHY),
    output: ["The limit.", limitChangeSchema],
    run: (context, limit) => setLimit(because(context, limit.reason), limit, context.principal.actor),
  }),
  listRules: operation({
    request: "GET /access/rules",
    summary: "The trust rules",
    right: "admin",
    input: NO_INPUT,
    output: ["Oldest first.", z.array(ruleSummarySchema)],
    run: async ({ access, principal }) => rulesFor(principal, await readHoldings(access)),
  }),
  addRule: operation({
    request: "POST /access/rules",
    summary: "Add a trust rule",
    right: "admin",
    input: ruleSchema,
    output: ["The rule, or the one that already said the same.", ruleSummarySchema, 201],
    run: (context, { reason, ...rule }) => addRule(because(context, reason), rule, context.principal),
  }),
  removeRule: operation({
    request: "DELETE /access/rules/:id",
    summary: "Remove a trust rule",
    right: "admin",
    input: z.strictObject({ id: z.coerce.number(), ...WHY }),
    output: ["It is removed, and what its admins made still works.", outlastingSchema.optional()],
    async run(context, { id, reason }) {
      const result = await endAccess(context, () => removeRule(because(context, reason), id, context.principal));
      return result.outlasting && result;
    },
  }),
  listBlocks: operation({
    request: "GET /access/blocks",
    summary: "The people who may not sign in",
    right: "registry-admin",
    input: NO_INPUT,
    output: ["By name.", z.array(blockSummarySchema)],
    run: ({ access }) => listBlocks(access),
  }),
  blockPerson: operation({
    request: "PUT /access/blocks/:name",
    summary: "End all of a person's access, and keep them from signing in",
    right: "registry-admin",
    input: z.strictObject({ name: personNameSchema, ...WHY }),
    output: ["What was ended.", blockResultSchema.extend(outlastingSchema.shape)],
    run: (context, { name, reason }) =>
      endAccess(context, () => blockPerson(because(context, reason), name, context.principal)),
  }),
  unblockPerson: operation({
    request: "DELETE /access/blocks/:name",
    summary: "Let a person sign in again",
    right: "registry-admin",
    input: z.strictObject({ name: personNameSchema, ...WHY }),
    run: (context, { name, reason }) => unblockPerson(because(context, reason), name, context.principal.actor),
  }),
};
