import * as z from "zod";
import { formatRepository, type RepositoryName, repositoryWithPath } from "../../../registry/domain/repository.ts";
import type { JsonApi } from "../json-api.ts";
import type { Account, Repository } from "../model.ts";
import type { Accounts } from "../source.ts";

/** The most that GitLab gives. */
export const PER_PAGE = 100;

const projectSchema = z.object({
  id: z.number(),
  path_with_namespace: z.string(),
  visibility: z.string().optional(),
  repository_access_level: z.string().optional(),
  description: z.string().nullish(),
  star_count: z.number().optional(),
  created_at: z.string().optional(),
  last_activity_at: z.string().nullish(),
  marked_for_deletion_on: z.string().nullish(),
});

export type Project = Repository & { id: number };

/** An id, or a path as one segment of the API's URLs. */
export function projectKey(which: RepositoryName | number): string {
  return typeof which === "number" ? String(which) : encodeURIComponent(formatRepository(which));
}

/** GitLab's projects, groups and users, as one session may see them. */
export class Projects implements Accounts {
  readonly #known = new Map<string, Project | undefined>();

  constructor(
    private readonly api: JsonApi,
    private readonly hasToken: boolean,
  ) {}

  /** Follows the 301 that an earlier path answers. */
  async find(which: RepositoryName | number): Promise<Project | undefined> {
    // A path of digits alone would be taken for an id.
    if (typeof which !== "number" && which.owner === "") return undefined;
    const data = await this.api.get(`/projects/${projectKey(which)}`, projectSchema);
    const project = data && this.#projectOf(data);
    this.#known.set(projectKey(which).toLowerCase(), project);
    if (project) for (const key of [project, project.id]) this.#known.set(projectKey(key).toLowerCase(), project);
    return project;
  }

  /** As `find`, with no request for what has been asked before. */
  async recall(which: RepositoryName | number): Promise<Project | undefined> {
    const key = projectKey(which).toLowerCase();
    return this.#known.has(key) ? this.#known.get(key) : this.find(which);
  }

  async account(login: string): Promise<Account | undefined> {
    const name = encodeURIComponent(login);
    const groupSchema = z.object({ id: z.number(), full_path: z.string() });
    const group = await this.api.get(`/groups/${name}?with_projects=false`, groupSchema);
    // A name of digits alone finds the group with that id.
    if (group?.full_path.toLowerCase() === login.toLowerCase())
      return { id: group.id, login: group.full_path, isOrganisation: true };
    if (login.includes("/")) return undefined;
    const usersSchema = z.array(z.object({ id: z.number(), username: z.string() }));
    const [user] = (await this.api.get(`/users?username=${name}`, usersSchema, [])) ?? [];
    return user && { id: user.id, login: user.username, isOrganisation: false };
  }

  async repositoriesOf({ id, isOrganisation }: Account): Promise<Repository[]> {
    const paging = `order_by=id&sort=asc&per_page=${PER_PAGE}`;
    // Anyone can share a project with a group, and would so get a package into its namespace.
    const path = isOrganisation
      ? `/groups/${id}/projects?include_subgroups=true&with_shared=false&${paging}`
      : `/users/${id}/projects?${paging}`;
    const { items } = await this.api.list(path, projectSchema);
    return items.flatMap((data) => (data.marked_for_deletion_on ? [] : (this.#projectOf(data) ?? [])));
  }

  #projectOf(data: z.infer<typeof projectSchema>): Project | undefined {
    const name = repositoryWithPath(data.path_with_namespace.split("/"));
    // Without a token only public projects are shown, and older versions then leave the visibility out.
    const { visibility = this.hasToken ? "private" : "public", repository_access_level: access = "enabled" } = data;
    return (
      name && {
        ...name,
        id: data.id,
        // An internal project needs an account, and a public one may keep its code for its members.
        isPrivate: visibility !== "public" || access !== "enabled",
        description: data.description || undefined,
        stars: data.star_count,
        createdAt: Date.parse(data.created_at ?? "") || undefined,
        pushedAt: Date.parse(data.last_activity_at ?? "") || undefined,
      }
    );
  }
}
