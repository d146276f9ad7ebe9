import { redirect, text } from "../replies.ts";
import { hasToken, type RouteContext, type Site } from "./context.ts";
import type { Repository } from "./repository.ts";

/** The repository that a /{owner}/{repo}/… address names, or the answer to send in its place. */
export function findWebRepo(c: RouteContext, site: Site, whenHidden: () => Response): Repository | Response {
  const found = site.model.findRepo(`${c.req.param("owner")}/${c.req.param("repo")?.replace(/\.git$/, "")}`);
  if (!found || (found.repo.private && !hasToken(c))) return whenHidden();
  if (found.repo.blocked) return text("Repository access blocked", 451);
  if (!found.moved) return found.repo;
  const { path, query } = c.env.logged;
  const newPath = path.replace(/^\/[^/]+\/[^/]+?(?=(\.git)?\/)/, `/${found.repo.fullName}`);
  return redirect(`${site.url}${newPath}${query}`, 301);
}
