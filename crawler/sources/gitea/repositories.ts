import * as z from "zod";
import { formatRepository, type RepositoryName } from "../../../registry/domain/repository.ts";
import { GONE_STATUSES } from "../errors.ts";
import type { JsonApi } from "../json-api.ts";
import type { Repository } from "../model.ts";
import type { Accounts } from "../source.ts";

/** The most that Gitea gives by default. A server may give fewer. */
export const PER_PAGE = 50;

const repositorySchema = z
  .object({
    id: z.number(),
    name: z.string(),
    owner: z.object({ login: z.string(), visibility: z.string().optional() }),
    private: z.boolean(),
    description: z.string().nullish(),
    stars_count: z.number().optional(),
    created_at: z.string().optional(),
    updated_at: z.string().optional(),
  })
  .transform(
    (data): Repository => ({
      id: data.id,
      owner: data.owner.login,
      name: data.name,
      // A repository that calls itself public is hidden along with its owner.
      isPrivate: data.private || (data.owner.visibility || "public") !== "public",
      description: data.description || undefined,
      stars: data.stars_count,
      createdAt: Date.parse(data.created_at ?? "") || undefined,
      pushedAt: Date.parse(data.updated_at ?? "") || undefined,
    }),
  );

const searchSchema = z.object({ data: z.array(repositorySchema) });

export const pathOf = (repository: RepositoryName): string => `/repos/${formatRepository(repository)}`;

/** Follows the 301 that an earlier name answers. */
export function repositoryNamed(api: JsonApi, name: RepositoryName): Promise<Repository | undefined> {
  return api.get(pathOf(name), repositorySchema, GONE_STATUSES);
}

export function repositoryWithId(api: JsonApi, id: number): Promise<Repository | undefined> {
  return api.get(`/repositories/${id}`, repositorySchema, GONE_STATUSES);
}

/** Without a token an id cannot be looked up, but all public repositories can be listed by id, and that list bisected. */
export async function searchForId(api: JsonApi, id: number): Promise<Repository | undefined> {
  for (let [first, last, page] = [1, 1, 1]; first <= last; page = Math.floor((first + last) / 2)) {
    const path = `/repos/search?sort=id&order=asc&limit=${PER_PAGE}&page=${page}`;
    const { data = [] } = (await api.get(path, searchSchema, [])) ?? {};
    const [lowest = Infinity, highest = Infinity] = [data[0]?.id, data.at(-1)?.id];
    if (id < lowest) last = page - 1;
    else if (id <= highest) return data.find((repository) => repository.id === id);
    else [first, last] = [page + 1, page === 1 ? Math.ceil(id / data.length) : last];
  }
  return undefined;
}

export function accountsOf(api: JsonApi): Accounts {
  const pathTo = (isOrganisation: boolean, login: string): string =>
    `/${isOrganisation ? "orgs" : "users"}/${encodeURIComponent(login)}`;
  return {
    async account(login) {
      // An organisation answers as a user too.
      for (const isOrganisation of [true, false]) {
        const found = await api.get(pathTo(isOrganisation, login), z.object({ id: z.number(), username: z.string() }));
        if (found) return { id: found.id, login: found.username, isOrganisation };
      }
      return undefined;
    },
    async repositoriesOf({ login, isOrganisation }) {
      return (await api.list(`${pathTo(isOrganisation, login)}/repos?limit=${PER_PAGE}`, repositorySchema)).items;
    },
  };
}
