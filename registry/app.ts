import { Hono } from "hono";
import type { Source } from "../crawler/sources/source.ts";
import { webhookRoutes } from "../crawler/webhooks.ts";
import { FILES_PATH, MODULES_PATH, PROVIDERS_PATH } from "./catalog/catalog.ts";
import { DISCOVERY_PATH, discoveryDocument } from "./catalog/documents.ts";
import { moduleRoutes } from "./catalog/module-routes.ts";
import { providerRoutes } from "./catalog/provider-routes.ts";
import { RegistryError } from "./domain/errors.ts";
import type { AppContext } from "./http/app-context.ts";
import { errorResponse, publicError } from "./http/errors.ts";
import { fileRoutes } from "./http/files.ts";
import { operationRoutes } from "./status/probe-routes.ts";
import { statusRoutes } from "./status/status-api.ts";

/** The protocols and the API. An entry point may mount more on the result. */
export function createApp(app: AppContext, sources: readonly Source[] = []): Hono {
  const routes = new Hono({ strict: false });
  routes.use(async (context, next) => {
    const start = performance.now();
    await next();
    app.requestMetrics.record(context.req.path, context.res.status, performance.now() - start);
  });
  routes.onError(async (error, context) => {
    const refuse = (cause: unknown): Response => errorResponse(publicError(cause, context, app.ports.log));
    const isMissing = error instanceof RegistryError && error.code === "not-found";
    return (isMissing && (await app.whenMissing?.(context).catch(refuse))) || refuse(error);
  });
  routes.notFound(({ req }) =>
    req.method !== "GET" && req.method !== "HEAD" && req.path.startsWith("/v1/")
      ? errorResponse(new RegistryError("method-not-allowed", "The protocols are read-only. Use GET."), {
          allow: "GET, HEAD",
        })
      : errorResponse(new RegistryError("not-found", `There is no such route. Clients start at ${DISCOVERY_PATH}.`)),
  );

  routes.get(DISCOVERY_PATH, (context) => app.answers.respond(context, async () => discoveryDocument(app.baseUrl)));
  routes.route(PROVIDERS_PATH, providerRoutes(app));
  routes.route(MODULES_PATH, moduleRoutes(app));
  routes.route(FILES_PATH, fileRoutes(app));
  routes.route("/api/v1", statusRoutes(app));
  routes.route("/webhooks", webhookRoutes(app.ports, sources));
  routes.route("/", operationRoutes(app));
  return routes;
}
