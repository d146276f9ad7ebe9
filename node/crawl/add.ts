import { watchRepository } from "../../crawler/add-repository.ts";
import { watchOwner } from "../../crawler/discover.ts";
import { visitEach } from "../../crawler/schedule/consumer.ts";
import type { RepositoryRef } from "../../crawler/sources/model.ts";
import { SourceSession } from "../../crawler/sources/session.ts";
import { sourceHost } from "../../crawler/sources/source.ts";
import { type Address, formatAddress, type Name } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { installableAddressOf } from "../../registry/domain/repository.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { startCommandRun } from "../crawling.ts";
import { output } from "../output.ts";
import { inPrivateWorkspace, inWorkspaceOf } from "../private-workspace.ts";
import { sourcesOf } from "../sources.ts";
import type { GitHubOptions, Workspace } from "../workspace.ts";

async function isPrivateRepository(flags: GitHubOptions, name: RepositoryRef): Promise<boolean> {
  const source = sourcesOf(flags).find((candidate) => sourceHost(candidate) === name.host);
  const repository = source?.hasCredentials ? await new SourceSession(source).client.repository(name) : "missing";
  return repository !== "missing" && repository.isPrivate;
}

export interface Added {
  address: Address;
  isPrivate?: boolean;
  listed: number;
  refused: number;
  /** New versions that a later crawl checks. */
  waiting: number;
  hasFailed: boolean;
}

export type AddOptions = GitHubOptions & { acceptReplacement?: boolean };

async function addTo({ ports }: Workspace, subject: RepositoryRef | Name, flags: AddOptions): Promise<Added[]> {
  const run = await startCommandRun(ports, flags);
  const addresses =
    typeof subject === "string"
      ? await watchOwner(run, subject)
      : [(await watchRepository(run, subject, flags)).address];
  const outcomes = await output.withProgress("Crawling", (progress) => visitEach(run, addresses, {}, progress));
  const added: Added[] = [];
  for (const { address, error } of outcomes) {
    const { versions = [], versions_errors = [] } =
      (await readPackage(ports.tree, address).catch(() => undefined)) ?? {};
    const [listed, refused] = [versions.filter(({ withdrawn }) => !withdrawn).length, versions_errors.length];
    const name = formatAddress(address);
    const waiting = (await ports.crawlStore.get([name])).get(name)?.memory?.backlog?.length ?? 0;
    added.push({ address, isPrivate: ports.isPrivate, listed, refused, waiting, hasFailed: error !== undefined });
  }
  return added;
}

/** Watches and crawls a repository, or all of an owner's. A private one is added in private, whatever its namespace. */
export function addSubject(subject: RepositoryRef | Name, flags: AddOptions): Promise<Added[]> {
  const target = typeof subject === "string" ? subject : installableAddressOf(subject);
  return inWorkspaceOf({ ...flags, create: true }, target, (workspace) =>
    addTo(workspace, subject, flags).catch(async (error: unknown) => {
      const isUnseen = error instanceof RegistryError && error.code === "not-found" && !workspace.ports.isPrivate;
      if (!isUnseen || typeof subject === "string" || !(await isPrivateRepository(flags, subject))) throw error;
      return inPrivateWorkspace(workspace, (own) => addTo(own, subject, flags));
    }),
  );
}
