import { type Context, Hono } from "hono";
import type { Address } from "../domain/address.ts";
import type { AppContext } from "../http/app-context.ts";
import { moduleParam, providerParam } from "../http/params.ts";
import { packageStatus } from "./package-status.ts";

export function statusRoutes(app: AppContext): Hono {
  async function respond(context: Context, address: Address): Promise<Response> {
    const { index, policy } = await app.catalog();
    return context.json(await packageStatus({ ...app.ports, index, policy }, address), 200, {
      "cache-control": "no-store",
    });
  }
  return new Hono()
    .get("/providers/:namespace/:name/status", (context) => respond(context, providerParam(context)))
    .get("/modules/:namespace/:name/:system/status", (context) => respond(context, moduleParam(context)));
}
