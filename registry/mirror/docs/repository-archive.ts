import { RegistryError } from "../../domain/errors.ts";
import { gitArchiveUrl } from "../../domain/modules/module-location.ts";
import { type Remote, RemoteError } from "../../net/remote.ts";
import type { RepositoryRef } from "../provider-source.ts";

/** Reads a tag's files as a tar.gz with one wrapper folder. No token is sent, so it can expose no private text. */
export function readRepository<T>(
  remote: Remote,
  { repository, ref }: RepositoryRef,
  read: (archive: ReadableStream<Uint8Array>) => Promise<T>,
): Promise<T> {
  return remote
    .get(gitArchiveUrl(new URL(repository), ref), ({ body }) => read(body))
    .catch((error: unknown) => {
      if (!(error instanceof RemoteError && ["missing", "denied"].includes(error.failure))) throw error;
      throw new RegistryError("not-found", `${repository} gives out no archive of ${ref} without an account.`);
    });
}
