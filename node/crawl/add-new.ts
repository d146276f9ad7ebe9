import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { watchRepository } from "../../crawler/add-repository.ts";
import type { CrawlOptions } from "../../crawler/run.ts";
import { visitEach } from "../../crawler/schedule/consumer.ts";
import type { RepositoryRef } from "../../crawler/sources/model.ts";
import { belongsInPrivate } from "../../registry/auth/partitions.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { formatRepository, installableAddressOf } from "../../registry/domain/repository.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import { removeEmptyFolders } from "../../registry/storage/node/fs-helpers.ts";
import { recordChanges } from "../../registry/tree/edit-tree.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { startCommandRun } from "../crawling.ts";
import { placementOf } from "../private-workspace.ts";
import { commandActor, openWorkspace, type WorkspaceOptions } from "../workspace.ts";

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
  const run = await startCommandRun(ports, { addOnly: true, withoutKeys: options.withoutKeys });
  const { address, isNew } = await watchRepository(run, name);
  if (!isNew) throw new AlreadyListed(address);
  const [outcome] = await visitEach(run, [address]);
  const file = await readPackage(ports.tree, address);
  if (outcome?.error === undefined && file?.versions.length) return address;

  // Left in place, the file would turn away the next attempt.
  const location = fileIn(folder, address);
  rmSync(location, { force: true });
  removeEmptyFolders(dirname(location), folder);
  workspace.afterWrite();
  await recordChanges(ports, commandActor(), formatAddress(address), [
    { action: "package-removed", detail: "It could not be added." },
  ]);
  if (outcome?.error !== undefined) throw outcome.error;
  const [refused] = file?.versions_errors ?? [];
  const why = refused ? `${refused.version} was refused: ${refused.message}` : "Tag a release such as v1.0.0.";
  throw new RegistryError("not-found", `${formatRepository(name)} has no version that can be listed. ${why}`);
}
