import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { download } from "../downloads.ts";
import { describeUrl, SourceError } from "../errors.ts";
import type { Reader } from "../source.ts";
import type { Transport } from "../transport.ts";
import { projectKey } from "./projects.ts";
import { inApi, storedFileAt, urlOfFile } from "./stored-file.ts";

export function usesToken({ session }: Transport): boolean {
  return session.options.readsPrivate === true && session.source.hasCredentials;
}

/** A public package's file is fetched as `tofu init` would: with no token. */
export async function downloadFile<T>(
  transport: Transport,
  url: string,
  size: number | undefined,
  read: Reader<T>,
): Promise<T> {
  const serverUrl = transport.session.source.url;
  const stored = storedFileAt(serverUrl, url);
  const file = stored && usesToken(transport) ? inApi(stored) : stored;
  if (!file) throw new SourceError("refused", `${describeUrl(url)} is no file that a project on ${serverUrl} stores.`);
  const auth = usesToken(transport) ? "bearer" : undefined;
  return download(transport, { url: urlOfFile(serverUrl, file), resource: "web", auth }, size, read);
}

/** `ref` is percent-encoded. */
export function downloadArchive<T>(
  transport: Transport,
  repository: RepositoryName,
  ref: string,
  read: Reader<T>,
  { anonymously = false } = {},
): Promise<T> {
  const project = `${transport.session.source.url}/api/v4/projects/${projectKey(repository)}`;
  const request = {
    url: `${project}/repository/archive.tar.gz?sha=${ref}&include_lfs_blobs=false`,
    // Archives have a far lower limit, and a pause for it must hold up nothing else.
    resource: "archives",
    auth: usesToken(transport) && !anonymously ? "bearer" : undefined,
    // GitLab answers 406 to the mode that `fetch` states by default.
    mode: "same-origin",
  } as const;
  return download(transport, request, undefined, read);
}
