import * as z from "zod";
import { readAll, textIn } from "../../../registry/domain/bytes.ts";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { MIB } from "../../../registry/domain/limits.ts";
import type { Roles } from "../../../registry/ports/code-host.ts";
import { describeUrl, SourceError } from "../errors.ts";
import { type Exchange, exchange, jsonIn } from "../exchange.ts";
import { isLimit } from "./forbidden.ts";
import type { GitHubSettings } from "./settings.ts";

// Requests on a user's behalf. They spend the user's quota, and so bypass the crawler's transport and its cache.

/** Undefined when GitHub does not show the thing to this user. */
export function askGitHub<T>(
  { timeout }: GitHubSettings,
  request: Pick<Exchange, "url" | "method" | "headers" | "body">,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  return exchange({ ...request, timeout }, async (response) => {
    const { status, body } = response;
    if (status === 401)
      throw new RegistryError("unauthenticated", "GitHub has ended your sign-in. Sign in again.", {
        next: [{ to: "github-sign-in" }],
      });
    const text = status === 200 || status === 403 ? textIn(await readAll(body, MIB, "GitHub's answer")) : "";
    if (status === 404 || (status === 403 && !isLimit(response, text ?? ""))) return undefined;
    const answer = schema.safeParse(jsonIn(status === 200 ? text : ""));
    if (answer.success) return answer.data;
    throw new SourceError(
      "refused",
      `${describeUrl(request.url)} gave no usable answer (status ${status}). Try again.`,
    );
  });
}

export function askAsUser<T>(
  settings: GitHubSettings,
  token: string,
  path: string,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  const headers = { accept: "application/vnd.github+json", authorization: `Bearer ${token}` };
  return askGitHub(settings, { url: settings.apiUrl + path, headers }, schema);
}

const membership = z.object({ state: z.string(), role: z.string(), organization: z.object({ id: z.number() }) });
const repository = z.object({
  permissions: z.object({ admin: z.boolean(), maintain: z.boolean().optional() }).optional(),
});

export function gitHubRoles(settings: GitHubSettings): Roles {
  return {
    async inOrganisation(token, { login, id }) {
      const found = await askAsUser(settings, token, `/user/memberships/orgs/${encodeURIComponent(login)}`, membership);
      // An invitation is a membership too, in the state "pending".
      if (found?.state !== "active" || found.organization.id !== id) return "none";
      return found.role === "admin" ? "owner" : "member";
    },
    async inRepository(token, id) {
      const { permissions } = (await askAsUser(settings, token, `/repositories/${id}`, repository)) ?? {};
      return permissions?.admin ? "admin" : permissions?.maintain ? "maintain" : "other";
    },
  };
}
