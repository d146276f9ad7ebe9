import type { GitRemote } from "../domain/git/protocol.ts";
import { type Remote, RemoteError } from "./remote.ts";

/** What a host answers that has no such service. A refusal or a failure says nothing, and is thrown. */
const NO_SERVICE = [400, 404, 405, 410, 415, 422, 501];

function unlessNoService(error: unknown): undefined {
  if (!(error instanceof RemoteError && NO_SERVICE.includes(error.httpStatus ?? 0))) throw error;
}

/** A repository that an upstream points at. It is asked as a client without credentials would. */
export function gitRemoteAt(remote: Remote, gitUrl: string): GitRemote {
  return {
    post: ({ path, ...request }, read) =>
      remote.send(`${gitUrl}/${path}`, request, ({ body }) => read(body)).catch(unlessNoService),
    download: (url, headers, read) => remote.send(url, { headers }, ({ body }) => read(body)).catch(unlessNoService),
  };
}
