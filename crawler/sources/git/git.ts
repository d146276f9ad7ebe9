import { objectsInPack, PACK_HEADER_BYTES } from "../../../registry/domain/git/pack.ts";
import { fetchRequest, type GitRequest, shallowFetch, startOfPack } from "../../../registry/domain/git/protocol.ts";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { unlessTurnedAway } from "../errors.ts";
import { type Git, type GitLook, type Reader, urlOf } from "../source.ts";
import type { Consume, Transport } from "../transport.ts";
import { listRefs, routeTo } from "./list-refs.ts";

export interface GitHost {
  /** Whether it gives out a commit without its files. */
  hasFilters: boolean;
  /** It speaks version 2 of the protocol with SHA-1 for every repository, so no other way is tried. */
  isUniform?: boolean;
  /** A repository's URL takes `.git` only where its name says so. Otherwise it always does. */
  hasExactUrls?: boolean;
  /** No token is sent unless a call asks for that. Otherwise one is, since hosts throttle anonymous git. */
  isAnonymous?: boolean;
}

/** How git and JGit say that they lack a commit. */
const UNKNOWN_COMMIT = /not our ref|want \S+ not valid/;

function readIfOk<T>(read: Reader<T>): Consume<T | undefined> {
  return async ({ ok, body }) => (ok && body ? read(body) : undefined);
}

/** The number of objects in the answer to a fetch. */
async function objectsIn(answer: ReadableStream<Uint8Array>): Promise<number | "unknown-commit" | undefined> {
  let isUnknown = false;
  const start = await startOfPack(answer, PACK_HEADER_BYTES, (error) => {
    isUnknown = UNKNOWN_COMMIT.test(error);
  });
  return isUnknown ? "unknown-commit" : objectsInPack(start);
}

/** Git's protocol over HTTP, which any host speaks, and which is outside the limits of its API. */
export function gitOverHttp(serverUrl: string, host: GitHost, transport: Transport): Git {
  const { hasFilters, isUniform, hasExactUrls, isAnonymous = false } = host;
  const cloneUrl = (repository: RepositoryName): string =>
    urlOf({ url: serverUrl }, hasExactUrls ? repository : { ...repository, suffix: ".git" });

  function list(repository: RepositoryName, folder: string, anonymously = isAnonymous): Promise<GitLook> {
    return listRefs(transport, {
      url: cloneUrl(repository),
      folder,
      auth: anonymously ? undefined : "basic",
      isUniform,
    });
  }

  function post<T>(
    repository: RepositoryName,
    request: GitRequest,
    read: Reader<T>,
    anonymously = false,
  ): Promise<T | undefined> {
    const { dialect, url } = routeTo(transport, cloneUrl(repository));
    const { path, headers, body } = (dialect === "version-0" && request.inVersion0) || request;
    const auth = isAnonymous || anonymously ? undefined : "basic";
    return transport.send(
      { url: `${url}/${path}`, method: "POST", headers, body, resource: "web", auth },
      readIfOk(read),
    );
  }

  return {
    look: (repository, { anonymously }) => list(repository, "refs/tags/", anonymously),
    tags: async (repository) => (await list(repository, "refs/tags/")).tags,
    branches: async (repository) => (await list(repository, "refs/heads/")).tags,
    remote: (repository, options) => ({
      hasFilters,
      post: (request, read) => post(repository, request, read, options?.anonymously).catch(unlessTurnedAway),
      download: (url, headers, read) =>
        transport.send({ url, headers, resource: "web" }, readIfOk(read)).catch(unlessTurnedAway),
    }),
    // Someone who has all that they want is sent an empty pack.
    async areInHistory(repository, wants, haves) {
      const objects = await post(repository, fetchRequest({ wants, haves }), objectsIn);
      return objects === undefined ? undefined : objects === 0;
    },
    async hasCommit(repository, commit) {
      const objects = await post(repository, shallowFetch(commit, { withoutFiles: hasFilters }), objectsIn);
      return objects === undefined ? undefined : objects !== "unknown-commit";
    },
  };
}
