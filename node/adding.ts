import type { RepositoryRef } from "../crawler/sources/model.ts";
import { SourceSession } from "../crawler/sources/session.ts";
import { sourceHost } from "../crawler/sources/source.ts";
import type { Name } from "../registry/domain/address.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { installableAddressOf } from "../registry/domain/repository.ts";
import { inPrivateWorkspace, inWorkspaceOf } from "./private-workspace.ts";
import { sourcesOf } from "./sources.ts";
import type { GitHubOptions, Workspace } from "./workspace.ts";

async function isPrivateRepository(flags: GitHubOptions, name: RepositoryRef): Promise<boolean> {
  const source = sourcesOf(flags).find((candidate) => sourceHost(candidate) === name.host);
  const repository = source?.hasCredentials ? await new SourceSession(source).client.repository(name) : "missing";
  return repository !== "missing" && repository.isPrivate;
}

/** Works where a repository or an owner belongs. A private repository belongs in private, whatever its namespace. */
export function inWorkspaceForAdding(
  flags: GitHubOptions,
  subject: RepositoryRef | Name,
  work: (workspace: Workspace) => Promise<void>,
): Promise<void> {
  const target = typeof subject === "string" ? subject : installableAddressOf(subject);
  return inWorkspaceOf({ ...flags, create: true }, target, async (workspace) => {
    try {
      await work(workspace);
    } catch (error) {
      const isUnseen = error instanceof RegistryError && error.code === "not-found" && !workspace.ports.isPrivate;
      if (!isUnseen || typeof subject === "string" || !(await isPrivateRepository(flags, subject))) throw error;
      await inPrivateWorkspace(workspace, work);
    }
  });
}
