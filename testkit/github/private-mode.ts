import { bytes, redirect } from "../replies.ts";
import { type App, apiError, type Site } from "./context.ts";

const LOGIN_PAGE = '<!DOCTYPE html><title>Sign in to GitHub</title><form action="/session" method="post"></form>';

/** While `site.privateMode` is set, downloads lead to the login page, which answers 200. */
export function addPrivateMode(app: App, site: Site): void {
  app.get("/login", () => bytes(LOGIN_PAGE, "text/html; charset=utf-8"));
  app.use(async (c, next) => {
    const { kind } = c.env.logged;
    if (!site.privateMode || kind === "git") return next();
    if (kind === "download") return redirect(`${site.url}/login?return_to=${encodeURIComponent(c.req.url)}`, 302);
    return c.env.caller === "anonymous" ? apiError(401, "Must authenticate to access this API.") : next();
  });
}
