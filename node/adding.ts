import type { Name } from "../registry/domain/address.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { installableAddressOf, type RepositoryName } from "../registry/domain/repository.ts";
import { inPrivateWorkspace, inWorkspaceOf } from "./private-workspace.ts";
import type { GitHubOptions, Workspace } from "./workspace.ts";

async function isPrivateRepository({ ports }: Workspace, flags: GitHubOptions, name: RepositoryName): Promise<boolean> {
  const session = (await import("./crawling.ts")).createCrawler(ports, flags).github.session();
  const repository = session.hasCredentials ? await session.rest.repository(name) : "missing";
  return repository !== "missing" && repository.isPrivate;
}

/** Works where a repository or an owner belongs. A private repository belongs in private, whatever its namespace. */
export function inWorkspaceForAdding(
  flags: GitHubOptions,
  subject: RepositoryName | Name,
  work: (workspace: Workspace) => Promise<void>,
): Promise<void> {
  const target = typeof subject === "string" ? subject : installableAddressOf(subject);
  return inWorkspaceOf({ ...flags, create: true }, target, async (workspace) => {
    try {
      await work(workspace);
    } catch (error) {
      const isUnseen = error instanceof RegistryError && error.code === "not-found" && !workspace.ports.isPrivate;
      if (!isUnseen || typeof subject === "string" || !(await isPrivateRepository(workspace, flags, subject)))
        throw error;
      await inPrivateWorkspace(workspace, work);
    }
  });
}
