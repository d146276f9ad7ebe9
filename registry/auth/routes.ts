import type { Context } from "hono";
import * as z from "zod";
import { principalSchema } from "../domain/access/grants.ts";
import { ruleSchema, storedRuleSchema } from "../domain/access/trust-rules.ts";
import { KIB } from "../domain/limits.ts";
import { isoTime } from "../domain/time.ts";
import { param } from "../http/params.ts";
import { readJson } from "../http/request-body.ts";
import type { RequestLine } from "../http/route.ts";
import { API_PATH, adminRoutesUnder, type Operation, principalOf, type Route, route } from "../http/route.ts";
import { type Administration, administration } from "./administration.ts";
import type { Guard } from "./guard.ts";
import { tokenRequestSchema, tokenSummarySchema } from "./tokens.ts";

/** Who a token is, and what `token` and `trust` do from another machine. */
export function accessRoutes({ ports }: Guard): Route[] {
  const adminRoute = (
    request: RequestLine,
    api: Operation,
    work: (admin: Administration, context: Context) => Promise<unknown>,
  ): Route =>
    adminRoutesUnder(`${API_PATH}/access`)(request, api, (context, _, actor) =>
      work(administration(ports, actor), context),
    );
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
        answers: { 201: ["The secret, which is never shown again.", z.object({ token: z.string() })] },
      },
      async (admin, context) => admin.createToken(await bodyOf(context)),
    ),
    adminRoute(
      "DELETE /tokens/:name",
      {
        id: "revokeToken",
        summary: "Revoke a token by its name or as sha256:HASH, or all of a person's sign-ins",
        answers: { 200: ["How many were revoked.", z.object({ revoked: z.number() })] },
      },
      (admin, context) => admin.revokeToken(param(context, "name")),
    ),
    adminRoute(
      "GET /rules",
      { id: "listRules", summary: "The trust rules", answers: { 200: ["Oldest first.", z.array(storedRuleSchema)] } },
      (admin) => admin.rules(),
    ),
    adminRoute(
      "POST /rules",
      {
        id: "addRule",
        summary: "Add a trust rule",
        json: ruleSchema,
        answers: { 201: ["The rule, or the one that already said the same.", storedRuleSchema] },
      },
      async (admin, context) => admin.addRule(await bodyOf(context)),
    ),
    adminRoute("DELETE /rules/:id", { id: "removeRule", summary: "Remove a trust rule" }, (admin, context) =>
      admin.removeRule(Number(param(context, "id"))),
    ),
  ];
}
