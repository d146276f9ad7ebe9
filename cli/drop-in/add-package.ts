import { rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseRepository } from "../../crawler/locate.ts";
import { output } from "../../node/output.ts";
import { isPrivateTarget } from "../../node/private-workspace.ts";
import { sourcesOf } from "../../node/sources.ts";
import { commandActor, inWorkspace } from "../../node/workspace.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { messageOf, quoted, RegistryError } from "../../registry/domain/errors.ts";
import { formatRepository, installableAddressOf } from "../../registry/domain/repository.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import { removeEmptyFolders } from "../../registry/storage/node/fs-helpers.ts";
import { recordChanges } from "../../registry/tree/edit-tree.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { type CheckoutFlags, lacksKeys, workspaceOf } from "./checkout.ts";
import { writeResult } from "./result-file.ts";

type Kind = Address["kind"];

export interface AddFlags extends CheckoutFlags {
  repository?: string;
  output?: string;
}

class AlreadyListed extends RegistryError {
  constructor(address: Address) {
    super(
      "conflict",
      `${formatAddress(address)} already exists in the registry. bump-versions finds its new releases.`,
    );
  }
}

function fileIn(folder: string, address: Address): string {
  return join(folder, packagePath(address).slice(`${address.kind}s/`.length));
}

async function add(kind: Kind, folder: string, flags: AddFlags): Promise<Address> {
  const name = parseRepository(sourcesOf(), flags.repository ?? "");
  const asked = installableAddressOf(name);
  if (asked.kind !== kind) {
    throw new RegistryError(
      "invalid-input",
      `${quoted(formatRepository(name))} is named as a ${asked.kind}. Use add-${asked.kind}.`,
    );
  }
  const { createCrawler, startRun, visitEach, watchRepository } = await import("../../node/crawling.ts");
  const options = workspaceOf(flags);
  return inWorkspace(options, async (workspace) => {
    const { ports } = workspace;
    if (await ports.tree.read(packagePath(asked))) throw new AlreadyListed(asked);
    if (await isPrivateTarget(workspace, asked)) {
      throw new RegistryError(
        "conflict",
        `${formatAddress(asked)} is reserved here. The operator can add it with \`add\`.`,
      );
    }
    const [actor, withoutKeys] = [commandActor(), kind === "provider" && lacksKeys(options)];
    const run = await startRun(createCrawler(ports, { addOnly: true, withoutKeys, actor }));
    const { address, isNew } = await watchRepository(run, name);
    if (!isNew) throw new AlreadyListed(address);
    const [outcome] = await visitEach(run, [address]);
    const file = await readPackage(ports.tree, address);
    if (outcome?.error === undefined && file?.versions.length) return address;

    // Left in place, the file would turn away the next attempt.
    const location = fileIn(resolve(folder), address);
    rmSync(location, { force: true });
    removeEmptyFolders(dirname(location), resolve(folder));
    await workspace.afterWrite(packagePath(address));
    await recordChanges(ports, actor, formatAddress(address), [
      { action: "package-removed", detail: "It could not be added." },
    ]);
    if (outcome?.error !== undefined) throw outcome.error;
    const [refused] = file?.versions_errors ?? [];
    const why = refused ? `${refused.version} was refused: ${refused.message}` : "Tag a release such as v1.0.0.";
    throw new RegistryError("not-found", `${formatRepository(name)} has no version that can be listed. ${why}`);
  });
}

/** `add`, for a repository that is new and has a version. The result has the fields that the public registry's has. */
export async function addPackage(kind: Kind, flags: AddFlags): Promise<void> {
  const result = {
    file: "",
    namespace: "",
    name: "",
    ...(kind === "module" && { target: "" }),
    validation: "",
    exists: false,
  };
  try {
    const folder = flags.providerData ?? flags.moduleData ?? "";
    const address = await add(kind, folder, flags);
    Object.assign(result, { file: fileIn(folder, address), namespace: address.namespace, name: address.name });
    if (address.kind === "module") result.target = address.system;
    output.info(`Added ${formatAddress(address)} as ${result.file}.`, {
      package: formatAddress(address),
      file: result.file,
    });
  } catch (error) {
    Object.assign(result, { validation: messageOf(error), exists: error instanceof AlreadyListed });
    output.error(`The ${kind} was not added. ${result.validation}`, { err: result.validation });
    process.exitCode = 1;
  }
  writeResult(flags.output, result);
}
