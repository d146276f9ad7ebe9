import * as z from "zod";
import { SCOPES } from "../domain/access/grants.ts";
import { ruleSchema, storedRuleSchema } from "../domain/access/trust-rules.ts";
import type { Operation } from "../http/operation.ts";
import { tokenRequestSchema, tokenSummarySchema } from "./tokens.ts";

const principal = z.object({
  actor: z.string(),
  grants: z.array(z.object({ scope: z.enum(SCOPES), targets: z.array(z.string()) })),
  expires: z.string().optional(),
});

function admin(
  id: string,
  route: `${Operation["method"]} /${string}`,
  summary: string,
  more: Partial<Operation> = {},
): Operation {
  const [method, path] = route.split(" ") as [Operation["method"], string];
  return { id, method, path: `/access${path}`, summary, credentials: ["admin"], answers: { 204: ["Done."] }, ...more };
}

export const ACCESS_OPERATIONS: Operation[] = [
  {
    id: "whoAmI",
    method: "get",
    path: "/whoami",
    summary: "Whom a token stands for, and what it may do",
    credentials: ["token"],
    answers: { 200: ["The token is valid.", principal] },
  },
  admin("listTokens", "get /tokens", "The tokens and people's sign-ins", {
    answers: { 200: ["Oldest first.", z.array(tokenSummarySchema)] },
  }),
  admin("createToken", "post /tokens", "Make a token", {
    json: tokenRequestSchema,
    answers: { 201: ["The secret, which is never shown again.", z.object({ token: z.string() })] },
  }),
  admin(
    "revokeToken",
    "delete /tokens/:name",
    "Revoke a token by its name or as sha256:HASH, or all of a person's sign-ins",
    {
      answers: { 200: ["How many were revoked.", z.object({ revoked: z.number() })] },
    },
  ),
  admin("listRules", "get /rules", "The trust rules", {
    answers: { 200: ["Oldest first.", z.array(storedRuleSchema)] },
  }),
  admin("addRule", "post /rules", "Add a trust rule", {
    json: ruleSchema,
    answers: { 201: ["The rule, or the one that already said the same.", storedRuleSchema] },
  }),
  admin("removeRule", "delete /rules/:id", "Remove a trust rule"),
  admin("listPrivateNamespaces", "get /namespaces", "The private namespaces", {
    answers: { 200: ["Their names.", z.array(z.string())] },
  }),
  admin("makePrivate", "put /namespaces/:namespace", "Make a namespace private that has no public file"),
  admin("makePublic", "delete /namespaces/:namespace", "Make a namespace public that has no private file"),
];
