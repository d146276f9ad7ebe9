import type { Context } from "hono";
import * as z from "zod";
import { principalSchema } from "../domain/access/grants.ts";
import { ruleSchema, ruleSummarySchema } from "../domain/access/trust-rules.ts";
import { KIB } from "../domain/limits.ts";
import { isoTime } from "../domain/time.ts";
import { param } from "../http/params.ts";
import { readJson } from "../http/request-body.ts";
import type { RequestLine } from "../http/route.ts";
import { API_PATH, adminRoutesUnder, type Operation, principalOf, type Route, route } from "../http/route.ts";
import { blockResultSchema, blockSummarySchema } from "./admin/blocks.ts";
import { limitChangeSchema, limitSchema } from "./admin/lifetimes.ts";
import { newTokenSchema, rotationSchema, tokenRequestSchema } from "./admin/named-tokens.ts";
import { type Administration, administration, outlastingSchema } from "./administration.ts";
import type { Guard } from "./guard.ts";
import { tokenSummarySchema } from "./tokens.ts";

/** Who a token is, and what `token`, `trust` and `person` do from another machine. */
export function accessRoutes({ ports }: Guard): Route[] {
  const routesFor =
    (permission: "admin" | "any-admin") =>
    (
      request: RequestLine,
      api: Operation,
      work: (admin: Administration, context: Context) => Promise<unknown>,
    ): Route =>
      adminRoutesUnder(`${API_PATH}/access`, { permission })(request, api, (context, _partition, _actor, admin) =>
        work(administration(ports, admin), context),
      );
  const [adminRoute, registryAdminRoute] = [routesFor("any-admin"), routesFor("admin")];
  // The administration checks what it is given, since the commands call it too.
  const bodyOf = (context: Context): Promise<unknown> => readJson(context, z.unknown(), 64 * KIB);

  return [
    route(
      `GET ${API_PATH}/whoami`,
      {
        target: "registry",
        permission: "authenticated",
        api: {
          id: "whoAmI",
          summary: "Whom a token stands for, and what it may do",
          answers: { 200: ["The token is valid.", principalSchema] },
        },
      },
      (context, call) => {
        const { actor, grants, expiresAt } = principalOf(call);
        return context.json({ actor, grants, expires: expiresAt === undefined ? undefined : isoTime(expiresAt) });
      },
    ),
    adminRoute(
      "GET /tokens",
      {
        id: "listTokens",
        summary: "The tokens and people's sign-ins",
        answers: { 200: ["Oldest first.", z.array(tokenSummarySchema)] },
      },
      (admin) => admin.tokens(),
    ),
    adminRoute(
      "POST /tokens",
      {
        id: "createToken",
        summary: "Make a token",
        json: tokenRequestSchema,
        answers: { 201: ["The secret, which is never shown again.", newTokenSchema] },
      },
      async (admin, context) => admin.createToken(await bodyOf(context)),
    ),
    adminRoute(
      "POST /tokens/:name/rotate",
      {
        id: "rotateToken",
        summary: "Give a token a new secret, and end the old one after an overlap",
        json: rotationSchema,
        answers: { 201: ["The secret, which is never shown again.", newTokenSchema] },
      },
      async (admin, context) => admin.rotateToken(param(context, "name"), await bodyOf(context)),
    ),
    adminRoute(
      "DELETE /tokens/:name",
      {
        id: "revokeToken",
        summary: "Revoke a token by its name or as sha256:HASH, or all of a person's sign-ins",
        answers: { 200: ["How many were revoked.", outlastingSchema.extend({ revoked: z.number() })] },
      },
      (admin, context) => admin.revokeToken(param(context, "name")),
    ),
    adminRoute(
      "GET /token-limit",
      {
        id: "getTokenLimit",
        summary: "The longest lifetime of a token",
        answers: { 200: ["The limit.", limitSchema] },
      },
      (admin) => admin.limit(),
    ),
    registryAdminRoute(
      "PUT /token-limit",
      {
        id: "setTokenLimit",
        summary: "Set the longest lifetime of tokens and sign-ins, those that exist too",
        json: limitSchema,
        answers: { 200: ["The limit.", limitChangeSchema] },
      },
      async (admin, context) => admin.setLimit(await bodyOf(context)),
    ),
    adminRoute(
      "GET /rules",
      { id: "listRules", summary: "The trust rules", answers: { 200: ["Oldest first.", z.array(ruleSummarySchema)] } },
      (admin) => admin.rules(),
    ),
    adminRoute(
      "POST /rules",
      {
        id: "addRule",
        summary: "Add a trust rule",
        json: ruleSchema,
        answers: { 201: ["The rule, or the one that already said the same.", ruleSummarySchema] },
      },
      async (admin, context) => admin.addRule(await bodyOf(context)),
    ),
    adminRoute(
      "DELETE /rules/:id",
      {
        id: "removeRule",
        summary: "Remove a trust rule",
        answers: {
          200: ["It is removed, and what its admins made still works.", outlastingSchema],
          204: ["It is removed."],
        },
      },
      async (admin, context) => {
        const result = await admin.removeRule(Number(param(context, "id")));
        return result.outlasting && result;
      },
    ),
    registryAdminRoute(
      "GET /blocks",
      {
        id: "listBlocks",
        summary: "The people who may not sign in",
        answers: { 200: ["By name.", z.array(blockSummarySchema)] },
      },
      (admin) => admin.blocks(),
    ),
    registryAdminRoute(
      "PUT /blocks/:name",
      {
        id: "blockPerson",
        summary: "End all of a person's access, and keep them from signing in",
        answers: { 200: ["What was ended.", blockResultSchema.extend(outlastingSchema.shape)] },
      },
      (admin, context) => admin.block(param(context, "name")),
    ),
    registryAdminRoute(
      "DELETE /blocks/:name",
      { id: "unblockPerson", summary: "Let a person sign in again" },
      (admin, context) => admin.unblock(param(context, "name")),
    ),
  ];
}
