import { json } from "../replies.ts";
import { apiError, notFound, type RouteContext, type Site } from "./context.ts";
import type { Owner } from "./model.ts";
import type { Repository } from "./repository.ts";
import type { RestRouter } from "./rest-router.ts";
import { profileJson, userJson } from "./rest-shapes.ts";
import { tokenIn } from "./tokens.ts";

const ROLES = ["pull", "triage", "push", "maintain", "admin"] as const;
type Role = (typeof ROLES)[number];

/** Whose each OAuth token is, and what those people may do. */
export class Users {
  readonly grants = new Map<string, { user: Owner; scopes: string[] }>();
  /** By "user id, repository id". */
  readonly #roles = new Map<string, Role>();
  /** Memberships that were offered and not yet accepted, by "user id, organisation id". */
  readonly invitations = new Set<string>();

  grantOf(c: RouteContext) {
    return this.grants.get(tokenIn(c.req.header("authorization") ?? "") ?? "");
  }

  setRole(user: Owner, repo: Repository, role: Role): void {
    this.#roles.set(`${user.id}, ${repo.id}`, role);
  }

  /** The `permissions` of a repository, which only a user's token gets. */
  permissionsOn(c: RouteContext, repo: Repository) {
    const user = this.grantOf(c)?.user;
    if (!user) return undefined;
    const isMember = !this.invitations.has(`${user.id}, ${repo.owner.id}`);
    const isOwner =
      repo.owner === user || (isMember && repo.owner.members.get(user.login.toLowerCase())?.role === "admin");
    const role = isOwner ? "admin" : (this.#roles.get(`${user.id}, ${repo.id}`) ?? "pull");
    return Object.fromEntries(ROLES.map((name, rank) => [name, rank <= ROLES.indexOf(role)]));
  }
}

export function addUserRoutes(rest: RestRouter, site: Site) {
  const { model, users } = site;

  rest.route("GET /user", (c) => {
    const user = users.grantOf(c)?.user;
    return user ? json({ ...profileJson(site, user), user_view_type: "public" }) : apiError(401, "Bad credentials");
  });

  rest.route("GET /user/memberships/orgs/{org}", (c) => {
    const grant = users.grantOf(c);
    if (!grant) return apiError(401, "Bad credentials");
    if (!grant.scopes.includes("read:org")) return apiError(403, "You need at least read:org scope.");
    const org = model.findOwner(c.req.param("org") ?? "");
    const membership = org?.members.get(grant.user.login.toLowerCase());
    if (!org || !membership) return notFound();
    const url = `${site.apiUrl}/orgs/${org.login}`;
    const links = ["repos", "events", "hooks", "issues", "members", "public_members"].map((name) => [
      `${name}_url`,
      `${url}/${name}`,
    ]);
    const { login, id, node_id, avatar_url } = userJson(site, org);
    return json({
      url: `${url}/memberships/${grant.user.login}`,
      state: users.invitations.has(`${grant.user.id}, ${org.id}`) ? "pending" : "active",
      role: membership.role,
      organization_url: url,
      organization: { login, id, node_id, avatar_url, url, description: null, ...Object.fromEntries(links) },
      user: userJson(site, grant.user),
    });
  });

  return {
    addCollaborator: (repo: Repository, login: string, role: Role) =>
      users.setRole(model.ensureOwner(login, "User"), repo, role),
    /** Offers someone to become an owner of an organisation. */
    inviteOwner(org: string, login: string) {
      model.addMember(org, login, { role: "admin", public: false });
      users.invitations.add(`${model.ensureOwner(login).id}, ${model.ensureOwner(org).id}`);
    },
  };
}
