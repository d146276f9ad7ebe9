import { textIn } from "../domain/bytes.ts";
import { gitRefOf, splitFolder, withFolder } from "../domain/modules/module-location.ts";
import { DOCUMENT_BYTES } from "./registry-client.ts";
import { type Remote, type Reply, withoutQuery } from "./remote.ts";

const MOST_PAGES = 10;
const ARCHIVE_ENDING = /\.(zip|gz|tgz|bz2|tbz2|xz|txz)$/;

/** Clients ask an HTTP address that names no archive where the module is. This asks as they do, until one names it. */
export async function followLocation(remote: Remote, start: string): Promise<string> {
  let location = start;
  for (let page = 0; page < MOST_PAGES; page++) {
    const { source, folder } = splitFolder(location);
    const url = /^https?:\/\//.test(source) && URL.canParse(source) ? new URL(source) : undefined;
    if (!url || url.searchParams.has("archive") || ARCHIVE_ENDING.test(url.pathname)) break;
    url.searchParams.append("terraform-get", "1");
    const named = await remote.get(url, async ({ headers }) => headers.get("x-terraform-get"));
    if (!named) break;
    const next = splitFolder(named);
    location = withFolder(next.source, [next.folder, folder].filter(Boolean).join("/"));
  }
  return location;
}

/** The ids of a repository's refs, by name. Empty if its host does not say. */
export async function refsAt(remote: Remote, repository: string): Promise<Map<string | undefined, string | undefined>> {
  const url = `${repository.replace(/\/+$/, "")}/info/refs?service=git-upload-pack`;
  const text = await remote.bytes(url, DOCUMENT_BYTES).then(textIn, () => undefined);
  // A line starts with four digits of length, unless the host serves plain files.
  const lines = text?.matchAll(/([0-9a-f]{64}|[0-9a-f]{40})[ \t]([^\s\0]+)/g) ?? [];
  return new Map(Array.from(lines, ([, commit, name]) => [name, commit]));
}

/** The commit that a git address over HTTP names now. Undefined for any other, and if its host does not say. */
export async function commitAt(
  remote: Remote,
  location: string,
  refsOf = (repository: string): ReturnType<typeof refsAt> => refsAt(remote, repository),
): Promise<string | undefined> {
  const { repository, ref } = gitRefOf(location) ?? {};
  if (!repository) return undefined;
  const commits = await refsOf(repository);
  const names = [`refs/tags/${ref}^{}`, `refs/tags/${ref}`, `refs/heads/${ref}`, `${ref}^{}`, ref];
  return names.map((name) => commits.get(name)).find(Boolean);
}

/** Whether a repository answers git over HTTP with no credentials. A sign-in page answers 200 too. */
export async function isOpenRepository(remote: Remote, repository: string): Promise<boolean> {
  if (!/^https?:\/\//.test(repository) || !URL.canParse(repository)) return false;
  const url = `${withoutQuery(repository).replace(/\/+$/, "")}/info/refs?service=git-upload-pack`;
  const isGit = async ({ headers }: Reply): Promise<boolean> =>
    headers.get("content-type") === "application/x-git-upload-pack-advertisement";
  return remote.document(url, isGit).catch(() => false);
}
