import { resolve } from "node:path";
import { parseRepository } from "../../crawler/naming.ts";
import type { RepositoryRef } from "../../crawler/sources/model.ts";
import { output } from "../../node/output.ts";
import { sourcesOf } from "../../node/sources.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { messageOf, quoted, RegistryError } from "../../registry/domain/errors.ts";
import { formatRepository, installableAddressOf } from "../../registry/domain/repository.ts";
import { type CheckoutFlags, lacksKeys, workspaceOf, writeResult } from "./checkout.ts";

type Kind = Address["kind"];

export interface AddFlags extends CheckoutFlags {
  repository?: string;
  output?: string;
}

function repositoryOf(kind: Kind, flags: AddFlags): RepositoryRef {
  const name = parseRepository(sourcesOf(), flags.repository ?? "");
  const asked = installableAddressOf(name);
  if (asked.kind === kind) return name;
  throw new RegistryError(
    "invalid-input",
    `${quoted(formatRepository(name))} is named as a ${asked.kind}. Use add-${asked.kind}.`,
  );
}

/** `add`, for a repository that is new and has a version. The result has the fields that the public registry's has. */
export async function addPackage(kind: Kind, flags: AddFlags): Promise<void> {
  const { AlreadyListed, addNewPackage, fileIn } = await import("../../node/crawl/add-new.ts");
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
    const [repository, options] = [repositoryOf(kind, flags), workspaceOf(flags)];
    const withoutKeys = kind === "provider" && lacksKeys(options);
    const address = await addNewPackage(repository, resolve(folder), { ...options, withoutKeys });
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
