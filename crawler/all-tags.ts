import { RegistryError } from "../registry/domain/errors.ts";
import { LIMITS } from "../registry/domain/limits.ts";
import { isFailure, SourceError } from "./sources/errors.ts";
import type { Repository, Tag } from "./sources/model.ts";
import type { SourceSession } from "./sources/session.ts";

/** Every tag of a repository that is known to exist: from git, which costs no quota, or else from the API. */
export async function allTags(
  { source, client }: Pick<SourceSession, "source" | "client">,
  repository: Repository,
): Promise<Tag[]> {
  const listed = await client.git.tags(repository).catch((error: unknown) => {
    if (!client.gitApi || !isFailure(error, "refused", "flaky", "unreachable")) throw error;
    return "denied" as const;
  });
  const tags = Array.isArray(listed) ? listed : await client.gitApi?.tags(repository);
  if (!tags) throw new SourceError("refused", `${source.label} does not list the tags. Check the credentials for it.`);
  if (tags.length < LIMITS.tagsPerRepository) return tags;
  throw new RegistryError("too-large", `The repository has ${LIMITS.tagsPerRepository} tags or more. Delete some.`);
}
