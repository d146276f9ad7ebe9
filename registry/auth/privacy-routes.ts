import type { Context } from "hono";
import * as z from "zod";
import type { Principal } from "../domain/access/grants.ts";
import { type Name, parseName } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { param } from "../http/params.ts";
import type { Declaration } from "../http/route.ts";
import { API_PATH, adminRoutesUnder, type Operation, type RequestLine, type Route } from "../http/route.ts";
import type { Guard } from "./guard.ts";
import { permits } from "./permissions.ts";
import { type PrivacyAdministration, privacyAdministration } from "./privacy-changes.ts";

/** What `private` does from another machine. */
export function privacyRoutes({ ports, partitions }: Guard): Route[] {
  const { privacy } = partitions;
  const adminRoute = (
    request: RequestLine,
    api: Operation,
    work: (admin: PrivacyAdministration, context: Context, principal: Principal) => Promise<unknown>,
    declaration?: Partial<Declaration>,
  ): Route =>
    adminRoutesUnder(`${API_PATH}/access`, declaration)(request, api, async (context, _, actor, principal) => {
      const { outbox, remembered } = partitions.public.ports;
      const admin = privacyAdministration({ ...ports, outbox, remembered }, await partitions.placement(), actor);
      const result = await work(admin, context, principal);
      await privacy.read();
      return result;
    });
  const namespaceParam = (context: Context): Name => parseName(param(context, "namespace"), "namespace");

  return [
    adminRoute(
      "GET /namespaces",
      {
        id: "listPrivateNamespaces",
        summary: "The private namespaces that the caller is admin of",
        answers: { 200: ["Their names.", z.array(z.string())] },
      },
      async (admin, _, principal) =>
        (await admin.privacy()).namespaces.filter((name) => permits(principal, "admin", name)),
      { permission: "any-admin" },
    ),
    adminRoute(
      "PUT /namespaces/:namespace",
      { id: "makePrivate", summary: "Make a namespace private that has no public file" },
      async (admin, context) => {
        await partitions.requirePrivate();
        await admin.makePrivate(namespaceParam(context));
      },
      { target: "namespace" },
    ),
    adminRoute(
      "DELETE /namespaces/:namespace",
      { id: "makePublic", summary: "Make a namespace public that has no private file" },
      (admin, context) => admin.makePublic(namespaceParam(context)),
      { target: "namespace" },
    ),
    adminRoute(
      "GET /closed",
      {
        id: "isClosed",
        summary: "Whether every package needs permission",
        answers: { 200: ["The answer.", z.object({ closed: z.boolean() })] },
      },
      async (admin) => ({ closed: (await admin.privacy()).isClosed }),
      { permission: "any-admin" },
    ),
    adminRoute("PUT /closed", { id: "closeRegistry", summary: "Require permission for every package" }, (admin) =>
      admin.setClosed(true),
    ),
    adminRoute(
      "DELETE /closed",
      { id: "openRegistry", summary: "Let anyone read the packages that are not private" },
      (admin) => {
        if (!privacy.closes) return admin.setClosed(false);
        throw new RegistryError(
          "conflict",
          "This server runs with --private or TOFU_REGISTRY_PRIVATE, which closes it again. Restart it without that first.",
        );
      },
    ),
  ];
}
