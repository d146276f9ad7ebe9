import { pathOn, type RepositoryName, repositoryWithSuffix } from "../../../registry/domain/repository.ts";
import { describeUrl, isFailure, SourceError } from "../errors.ts";
import { StaticHost } from "../git/list-refs.ts";
import type { RepositoryLookup } from "../model.ts";
import type { SourceSession } from "../session.ts";
import { type Git, isOn, type Source, urlOf } from "../source.ts";

/** The name that a URL would be read back as, unless that is another repository's. */
function nameAt(source: Source, url: string): RepositoryName | undefined {
  const name = isOn(source, url) ? repositoryWithSuffix(source.repositoryPath(pathOn(source.url, url))) : undefined;
  return name && urlOf(source, name) === url ? name : undefined;
}

/** Some hosts need `.git` after a name, and some take none. */
function spellingsOf(source: Source, { owner, name, suffix }: RepositoryName): RepositoryName[] {
  const other = nameAt(source, urlOf(source, { owner, name, suffix: suffix ? undefined : ".git" }));
  return [{ owner, name, suffix }, ...(other ? [other] : [])];
}

/** A repository is public if it lists its tags to anyone, as it would to a client. */
export async function findRepository(
  { source, options }: SourceSession,
  git: Git,
  asked: RepositoryName,
): Promise<RepositoryLookup> {
  let failure: SourceError | undefined;
  for (const [at, name] of spellingsOf(source, asked).entries()) {
    for (const anonymously of source.hasCredentials ? [true, false] : [true]) {
      try {
        const { tags, movedTo } = await git.look(name, { anonymously });
        if (Array.isArray(tags)) return { ...((movedTo && nameAt(source, movedTo)) || name), isPrivate: !anonymously };
        if (tags === "denied" && !anonymously && options.readsPrivate) throw refusedToken(urlOf(source, name));
        // A host that turns strangers away may still tell the token that there is no such repository.
        if (tags === "missing" && !anonymously && at === 0) failure = undefined;
      } catch (error) {
        if (error instanceof StaticHost || !isFailure(error, "refused", "sign-in")) throw error;
        if (at === 0) failure = error;
      }
    }
  }
  // A proxy's refusal does not show that the repository is gone.
  if (failure) throw failure;
  return "missing";
}

function refusedToken(url: string): SourceError {
  return new SourceError(
    "refused",
    `${describeUrl(url)} refuses the token (401). Renew it, or write it as USER:PASSWORD, in TOFU_REGISTRY_GIT_TOKEN or TOFU_REGISTRY_FORGE_TOKENS.`,
  );
}
