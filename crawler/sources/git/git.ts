import { objectsInPack, PACK_HEADER_BYTES } from "../../../registry/domain/git/pack.ts";
import { type GitRemote, type GitRequest, gitCommand, startOfPack } from "../../../registry/domain/git/protocol.ts";
import { formatRepository, type RepositoryName } from "../../../registry/domain/repository.ts";
import { describeUrl, GONE_STATUSES, isFailure, SourceError } from "../errors.ts";
import { bodyOf, type Exchange } from "../exchange.ts";
import type { Git, GitListing, Reader } from "../source.ts";
import type { Consume, Transport } from "../transport.ts";
import { parseTagListing } from "./packets.ts";

type GitHttpRequest = Pick<Exchange, "url" | "method" | "headers" | "body">;

function readIfOk<T>(read: Reader<T>): (response: Response) => Promise<T | undefined> {
  return async ({ ok, body }) => (ok && body ? read(body) : undefined);
}

function unlessRefused(error: unknown): undefined {
  if (!isFailure(error, "refused", "sign-in")) throw error;
}

/** Git's protocol over HTTP, which any host speaks, and which is outside the limits of its API. */
export function gitOverHttp(
  serverUrl: string,
  { hasFilters }: Pick<GitRemote, "hasFilters">,
  transport: Transport,
): Git {
  // Hosts throttle anonymous git.
  const send = <T>(request: GitHttpRequest, consume: Consume<T>): Promise<T> =>
    transport.send({ ...request, resource: "web", auth: "basic" }, consume);

  function postTo(repository: RepositoryName, { path, headers, body }: GitRequest): GitHttpRequest {
    return { url: `${serverUrl}/${formatRepository(repository)}.git/${path}`, method: "POST", headers, body };
  }

  // https://git-scm.com/docs/protocol-v2#_ls_refs
  function listRefs(repository: RepositoryName, folder: string): Promise<GitListing> {
    const request = postTo(repository, gitCommand("ls-refs", ["peel", `ref-prefix ${folder}`]));
    return send(request, async (response) => {
      if (response.status === 401) return "denied";
      if (GONE_STATUSES.includes(response.status)) return "missing";
      if (!response.ok) throw new SourceError("refused", `${describeUrl(request.url)} answered ${response.status}.`);
      const tags = parseTagListing(await bodyOf(response), folder);
      if (tags) return tags;
      throw new SourceError("flaky", `${describeUrl(request.url)} gave an incomplete list of tags.`);
    });
  }

  return {
    tags: (repository) => listRefs(repository, "refs/tags/"),
    branches: (repository) => listRefs(repository, "refs/heads/"),
    remote: (repository) => ({
      hasFilters,
      post: (request, read) => send(postTo(repository, request), readIfOk(read)).catch(unlessRefused),
      download: (url, headers, read) =>
        transport.send({ url, headers, resource: "web" }, readIfOk(read)).catch(unlessRefused),
    }),
    // https://git-scm.com/docs/protocol-v2#_fetch: someone who has all that they want is sent an empty pack.
    areInHistory(repository, commits, tips) {
      const lines = ["no-progress", ...commits.map((id) => `want ${id}`), ...tips.map((id) => `have ${id}`), "done"];
      return send(postTo(repository, gitCommand("fetch", lines)), async (response) => {
        // Git gives no pack for a commit that it does not have at all.
        const objects =
          response.ok && response.body ? objectsInPack(await startOfPack(response.body, PACK_HEADER_BYTES)) : undefined;
        return objects === undefined ? undefined : objects === 0;
      });
    },
  };
}
