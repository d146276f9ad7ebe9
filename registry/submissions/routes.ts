import type { Guard } from "../auth/guard.ts";
import { isAuthor } from "../auth/permissions.ts";
import { signInUrl } from "../auth/sign-in/browser.ts";
import { type Page, type Route, route } from "../http/route.ts";
import { authorApiRoutes } from "./api.ts";
import { type AuthorPorts, userOf } from "./author.ts";
import { keyPageRoutes } from "./pages/key-pages.tsx";
import type { AuthorRoute } from "./pages/page.tsx";
import { repositoryPageRoutes } from "./pages/repository-pages.tsx";
import { offPage, welcomePage } from "./pages/welcome.tsx";

const FORM = { target: "registry", permission: "read", page: "form" } as const;

/** The authors' API and pages. Without a service, which needs sign-in with GitHub, they say how to turn it on. */
export function submissionRoutes(ports: AuthorPorts | undefined, { settings, partitions }: Guard): Route[] {
  const service = ports && { ...ports, partitions };
  const api = authorApiRoutes(service);
  if (!service || service.policy.mode === "off") {
    const off = (status: number) => (): Page => offPage(settings.publicUrl, service !== undefined, status);
    return [...api, route("GET /submit/*", FORM, off(200)), route("POST /submit/*", FORM, off(404))];
  }

  const authorRoute: AuthorRoute = (request, handle, formLimit) => {
    const permission = request.startsWith("POST") ? "author" : "read";
    return route(request, { ...FORM, permission, formLimit }, (context, { principal, form }) => {
      if (principal && isAuthor(principal, settings)) return handle(context, userOf(principal), form);
      const { pathname, search } = new URL(context.req.url);
      return welcomePage(service.policy, signInUrl(settings, pathname + search, "github"));
    });
  };
  return [
    ...api,
    ...repositoryPageRoutes(service, partitions.public, authorRoute),
    ...keyPageRoutes(service, partitions.public, authorRoute),
  ];
}
