import { type Context, Hono } from "hono";
import { parseName } from "../domain/address.ts";
import { decodeText } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { KIB } from "../domain/limits.ts";
import { isoTime } from "../domain/time.ts";
import { errorResponse, publicError } from "../http/errors.ts";
import { readBody } from "../http/request-body.ts";
import type { Access } from "./access.ts";
import { type Administration, administration } from "./administration.ts";

async function jsonIn(context: Context): Promise<unknown> {
  const text = decodeText(await readBody(context, 64 * KIB));
  try {
    return JSON.parse(text);
  } catch {
    throw new RegistryError("invalid-input", "The body is not JSON. See docs/routes.md.");
  }
}

/** Who a token is, and what `token`, `trust` and `private` do from another machine. */
export function accessRoutes(access: Access): Hono {
  const routes = new Hono({ strict: false })
    .basePath("/api/v1")
    .onError((error, context) => errorResponse(publicError(error, context, access.app.ports.log)))
    .notFound(() => errorResponse(new RegistryError("not-found", "There is no such route. See docs/routes.md.")));

  routes.get("/whoami", async (context) => {
    const { actor, grants, expiresAt } = await access.requireKnown(context.req.raw);
    return context.json({ actor, grants, expires: expiresAt === undefined ? undefined : isoTime(expiresAt) });
  });

  function route(
    method: string,
    path: string,
    work: (admin: Administration, context: Context) => Promise<unknown>,
  ): void {
    routes.on(method, `/access${path}`, async (context) => {
      const { actor } = await access.requireAdmin(context.req.raw);
      const privateTree = (await access.privateRegistry({ create: false }))?.context.ports.tree;
      const result = await work(
        administration(access.ports, { publicTree: access.app.ports.tree, privateTree }, actor),
        context,
      );
      await access.namespaces.read();
      return result === undefined
        ? context.body(null, 204)
        : Response.json(result, { status: method === "POST" ? 201 : 200 });
    });
  }
  const param = ({ req }: Context, name: string): string => req.param(name) ?? "";

  route("GET", "/tokens", (admin) => admin.tokens());
  route("POST", "/tokens", async (admin, context) => admin.createToken(await jsonIn(context)));
  route("DELETE", "/tokens/:name", (admin, context) => admin.revokeToken(param(context, "name")));
  route("GET", "/rules", (admin) => admin.rules());
  route("POST", "/rules", async (admin, context) => admin.addRule(await jsonIn(context)));
  route("DELETE", "/rules/:id", (admin, context) => admin.removeRule(Number(param(context, "id"))));
  route("GET", "/namespaces", (admin) => admin.privateNamespaces());
  route("PUT", "/namespaces/:namespace", async (admin, context) => {
    await access.requirePrivateRegistry();
    await admin.makePrivate(parseName(param(context, "namespace"), "namespace"));
  });
  route("DELETE", "/namespaces/:namespace", (admin, context) =>
    admin.makePublic(parseName(param(context, "namespace"), "namespace")),
  );
  return routes;
}
