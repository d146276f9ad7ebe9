import { Hono } from "hono";
import type { AppContext } from "../../http/app-context.ts";
import { authorApiRoutes } from "../author-api.ts";
import type { SelfService } from "../self-service.ts";
import { keyPages } from "./key-pages.tsx";
import { repositoryPages } from "./repository-pages.tsx";
import { signInRoutes } from "./sign-in.ts";
import { offPage } from "./welcome.tsx";

/**
 * Sign-in, the authors' pages and API, and the API's description, for any runtime. Mount it at `/`.
 * Without a service, the pages and the API say how to turn submissions on.
 */
export function selfServiceRoutes(app: AppContext, service: SelfService | undefined): Hono {
  const routes = new Hono();
  routes.get("/api/v1/openapi.json", async (context) => {
    const { openApiDocument } = await import("../../openapi.ts");
    return context.json(openApiDocument(app.baseUrl), 200, { "cache-control": "no-cache" });
  });
  routes.route("/api/v1", authorApiRoutes(app, service));
  if (service) routes.route("/", signInRoutes(service, app.ports.log));
  if (service && service.policy.mode !== "off") {
    return routes.route("/", repositoryPages(app, service)).route("/", keyPages(app, service));
  }
  return routes.all("/submit/*", ({ req }) =>
    offPage(app.baseUrl, service !== undefined, req.method === "GET" || req.method === "HEAD" ? 200 : 404),
  );
}
