import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { output } from "../node/output.ts";
import { DEFAULT_STATE, isFolder, STATE_NOTE_FOLDER } from "../node/paths.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { TREE_ROOTS } from "../registry/domain/tree-paths.ts";

const STARTS_A_REGISTRY = [
  "serve",
  "add",
  "import",
  "key add",
  "key import",
  "aliases import",
  "bundle import",
  "sync pull",
  "restore",
];

/** Many projects have a folder `modules`. A tree's has folders named by one character. */
function isTreeRoot(location: string): boolean {
  return isFolder(location) ? readdirSync(location).some((name) => name.length === 1) : existsSync(location);
}

function holdsRegistry(folder: string): boolean {
  return (
    [DEFAULT_STATE, STATE_NOTE_FOLDER].some((name) => isFolder(join(folder, name))) ||
    TREE_ROOTS.some((root) => isTreeRoot(join(folder, root)))
  );
}

function nameOf(command: Command): string {
  return command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}

/** Runs before every command, so that none works on a new, empty registry because --data was forgotten. */
export function checkDefaultDataFolder(command: Command): void {
  if (command.getOptionValueSource("data") !== "default") return;
  const [name, folder] = [nameOf(command), process.cwd()];
  const isRemote = command.getOptionValue("registry") !== undefined && !name.startsWith("sync ");
  // `validate` stores nothing, and says by itself what it misses.
  if (isRemote || name === "validate" || holdsRegistry(folder)) return;
  if (STARTS_A_REGISTRY.includes(name)) {
    output.info(`Starting a new registry in ${folder}. To use one that exists, name its folder with --data.`);
    return;
  }
  throw new RegistryError(
    "not-found",
    `No data folder was named, and ${folder} holds no registry's state or tree. Name the server's folder with --data or TOFU_REGISTRY_DATA, or start a new registry here with --data .`,
  );
}
