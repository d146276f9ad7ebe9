import { byteString, textIn } from "../../../registry/domain/bytes.ts";
import { formatRepository, type RepositoryName } from "../../../registry/domain/repository.ts";
import { describeUrl, GitHubError } from "./errors.ts";
import type { Tag } from "./model.ts";
import { bodyOf, type GitHubRequest, type Transport } from "./transport.ts";

// https://git-scm.com/docs/protocol-v2#_ls_refs

export function packet(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, "0")}${line}\n`;
}

export function gitRequest(transport: Transport, repository: RepositoryName, body: string): GitHubRequest {
  const url = `${transport.connection.settings.serverUrl}/${formatRepository(repository)}.git/git-upload-pack`;
  const headers = {
    "git-protocol": "version=2",
    "content-type": "application/x-git-upload-pack-request",
    accept: "application/x-git-upload-pack-result",
  };
  // GitHub throttles anonymous git.
  return { url, resource: "web", auth: "basic", method: "POST", headers, body };
}

/** Only a listing that ends in a flush packet is whole. A shorter one would look like deleted tags. */
export function parseTagListing(bytes: Uint8Array, folder = "refs/tags/"): Tag[] | undefined {
  const tags: Tag[] = [];
  for (let offset = 0; offset + 4 <= bytes.length; ) {
    const prefix = byteString(bytes.subarray(offset, offset + 4));
    if (prefix === "0000") return tags;
    const length = /^[0-9a-f]{4}$/.test(prefix) ? Number.parseInt(prefix, 16) : 0;
    if (length <= 4) return undefined;
    const line = bytes.subarray(offset + 4, offset + length);
    // git allows any bytes in a name. Such a ref is no version, but its commit can be cloned.
    const [object = "", ref = "", ...attributes] = (textIn(line) ?? byteString(line)).trimEnd().split(" ");
    // An annotated tag points at a tag object, which git peels to its commit.
    const commit = attributes.find((attribute) => attribute.startsWith("peeled:"))?.slice("peeled:".length) ?? object;
    if (!/^[0-9a-f]{40}([0-9a-f]{24})?$/.test(commit)) return undefined;
    if (ref.startsWith(folder))
      tags.push({ name: ref.slice(folder.length), commit, ...(object !== commit && { object }) });
    offset += length;
  }
  return undefined;
}

/** `denied` is git's 401. It means private, missing or throttled, and so proves nothing. */
export type GitListing = Tag[] | "missing" | "denied";

/** Every tag in one request, outside the API's limits. */
export function listTagsWithGit(
  transport: Transport,
  repository: RepositoryName,
  folder = "refs/tags/",
): Promise<GitListing> {
  const body = `${packet("command=ls-refs")}0001${packet("peel")}${packet(`ref-prefix ${folder}`)}0000`;
  const request = gitRequest(transport, repository, body);
  const { url } = request;
  return transport.send(request, async (response) => {
    if (response.status === 401) return "denied";
    if ([404, 410, 451].includes(response.status)) return "missing";
    if (!response.ok) throw new GitHubError("refused", `${describeUrl(url)} answered ${response.status}.`);
    const tags = parseTagListing(await bodyOf(response), folder);
    if (tags) return tags;
    throw new GitHubError("flaky", `${describeUrl(url)} gave an incomplete list of tags.`);
  });
}
