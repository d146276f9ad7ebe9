import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { formatRepository } from "../../../registry/domain/repository.ts";
import { describeUrl, GONE_STATUSES, SourceError } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { bodyOf } from "../exchange.ts";
import type { Git, GitListing } from "../source.ts";
import { objectsInPack, packet, parseTagListing } from "./packets.ts";
/** Posts to a repository's git-upload-pack. The source adds its credentials, limits and retries. */
export type GitSender = <T>(
  request: Pick<Exchange, "url" | "method" | "headers" | "body">,
  consume: (response: Response) => Promise<T>,
) => Promise<T>;

const HEADERS = {
  "git-protocol": "version=2",
  "content-type": "application/x-git-upload-pack-request",
  accept: "application/x-git-upload-pack-result",
};

/** Git's protocol over HTTP, which any host speaks, and which is outside the limits of its API. */
export function gitOverHttp(serverUrl: string, send: GitSender): Git {
  function command(repository: RepositoryName, name: string, lines: string[]): Parameters<GitSender>[0] {
    const body = `${packet(`command=${name}`)}0001${lines.map(packet).join("")}0000`;
    const url = `${serverUrl}/${formatRepository(repository)}.git/git-upload-pack`;
    return { url, method: "POST", headers: HEADERS, body };
  }

  // https://git-scm.com/docs/protocol-v2#_ls_refs
  function listRefs(repository: RepositoryName, folder: string): Promise<GitListing> {
    const request = command(repository, "ls-refs", ["peel", `ref-prefix ${folder}`]);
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
    // https://git-scm.com/docs/protocol-v2#_fetch: someone who has all that they want is sent an empty pack.
    areInHistory(repository, commits, tips) {
      const lines = ["no-progress", ...commits.map((id) => `want ${id}`), ...tips.map((id) => `have ${id}`), "done"];
      return send(command(repository, "fetch", lines), async (response) => {
        // Git gives no pack for a commit that it does not have at all.
        const objects = response.ok && response.body ? await objectsInPack(response.body) : undefined;
        return objects === undefined ? undefined : objects === 0;
      });
    },
  };
}
