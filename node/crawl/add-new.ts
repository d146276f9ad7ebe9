import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { watchRepository } from "../../crawler/add-repository.ts";
import { crawlPackage } from "../../crawler/crawl-package.ts";
import { reportOutcome } from "../../crawler/report.ts";
import type { CrawlOptions } from "../../crawler/run.ts";
import type { RepositoryRef } from "../../crawler/sources/model.ts";
import { belongsInPrivate } from "../../registry/auth/partitions.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { dismissed } from "../../registry/domain/remembered.ts";
import { formatRepository, installableAddressOf } from "../../registry/domain/repository.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import { removeEmptyFolders } from "../../registry/storage/node/fs-helpers.ts";
import { changeFile, eventOf, readForChange } from "../../registry/tree/logged-change.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { startCommandRun } from "../crawling.ts";
import { placementOf } from "../private-workspace.ts";
import { commandActor, openWorkspace, type Workspace, type WorkspaceOptions } from "../workspace.ts";

export class AlreadyListed extends RegistryError {
  constructor(address: Address) {
    super(
      "conflict",
      `${formatAddress(address)} already exists in the registry. bump-versions finds its new releases.`,
    );
  }
}

export function fileIn(folder: string, address: Address): string {
  return join(folder, packagePath(address).slice(`${address.kind}s/`.length));
}

async function removePackage({ ports, afterWrite }: Workspace, address: Address, folder: string): Promise<void> {
  const [path, location] = [packagePath(address), fileIn(folder, address)];
  const change = { action: "package-removed", detail: "It could not be added." };
  await readForChange(ports, path);
  await changeFile(ports, {
    path,
    bytes: undefined,
    events: [eventOf(ports.clock, commandActor(), formatAddress(address), change)],
    remembered: dismissed(await ports.remembered.of([path])),
    write: () => rm(location, { force: true }).then(() => true),
  });
  removeEmptyFolders(dirname(location), folder);
  afterWrite();
}

/** Adds a repository only if it is new and has a version. `folder` is that of its kind, as an absolute path. */
export async function addNewPackage(
  name: RepositoryRef,
  folder: string,
  options: WorkspaceOptions & CrawlOptions,
): Promise<Address> {
  const asked = installableAddressOf(name);
  using workspace = await openWorkspace(options);
  const { ports } = workspace;
  if (await ports.tree.read(packagePath(asked))) throw new AlreadyListed(asked);
  if (await belongsInPrivate(await placementOf(workspace), asked)) {
    throw new RegistryError(
      "conflict",
      `${formatAddress(asked)} is reserved here. The operator can add it with \`add\`.`,
    );
  }
  const run = await startCommandRun(ports, { addOnly: true, keepArchives: false, withoutKeys: options.withoutKeys });
  const { address, isNew } = await watchRepository(run, name);
  if (!isNew) throw new AlreadyListed(address);
  const outcome = await crawlPackage(run, address);
  reportOutcome(ports.log, outcome);
  const file = await readPackage(ports.tree, address);
  if (outcome.error === undefined && file?.versions.length) return address;

  // Left in place, the file would turn away the next attempt.
  await removePackage(workspace, address, folder);
  if (outcome.error !== undefined) throw outcome.error;
  const [refused] = file?.versions_errors ?? [];
  const why = refused ? `${refused.version} was refused: ${refused.message}` : "Tag a release such as v1.0.0.";
  throw new RegistryError("not-found", `${formatRepository(name)} has no version that can be listed. ${why}`);
}
