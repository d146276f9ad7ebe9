import { accessSync, chmodSync, constants, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { messageOf, RegistryError } from "../../domain/errors.ts";
import { TREE_ROOTS } from "../../domain/tree-paths.ts";
import { hasCode } from "./fs-helpers.ts";

/** Where each part of the state lives. */
export interface StateFolder {
  folder: string;
  database: string;
  /** Held while the database is opened, and while the restrictions change. */
  lock: string;
  /** Says which database file the write-ahead log belongs to. */
  logOwner: string;
  restrictions: string;
  /** The private partition's state folder, and its data folder. */
  privateFolder: string;
  privateTree: string;
  index: string;
  blobs: string;
  signingKey: string;
  /** Rewritten by every command that changes the tree, so that a running server looks at once. */
  changeMarker: string;
}

/** A state folder is closed to other users and hidden from git, and it holds secrets. */
function requireOwnFolder(folder: string): void {
  const isShared = [tmpdir(), dirname(folder)].includes(folder);
  const other = [".git", ...TREE_ROOTS].find((name) => existsSync(join(folder, name)));
  if (!isShared && !other) return;
  throw new RegistryError(
    "invalid-input",
    `The state needs a folder of its own, and ${folder} ${other ? `holds ${other}` : "is shared"}. Name one such as --state ${join(folder, ".registry")}.`,
  );
}

function prepare(folder: string, database: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  try {
    chmodSync(folder, 0o700);
  } catch (error) {
    if (!hasCode(error, "EPERM", "ENOTSUP")) throw error;
    // A container's volume often belongs to another user. There the database needs a mode of its own.
    writeFileSync(database, "", { flag: "a", mode: 0o600 });
  }
}

export function stateFolderAt(folder: string): StateFolder {
  return {
    folder,
    database: join(folder, "state.db"),
    lock: join(folder, ".state.lock"),
    logOwner: join(folder, "wal-owner"),
    restrictions: join(folder, "restrictions.json"),
    privateFolder: join(folder, "private"),
    privateTree: join(folder, "private", "tree"),
    index: join(folder, "index.db"),
    blobs: join(folder, "blobs"),
    signingKey: join(folder, "signing-key.asc"),
    changeMarker: join(folder, "tree-changed"),
  };
}

/** Makes the folder if it is missing. */
export function openStateFolder(folder: string): StateFolder {
  const state = stateFolderAt(folder);
  if (!existsSync(state.database)) requireOwnFolder(folder);
  try {
    if (!existsSync(join(folder, ".gitignore"))) prepare(folder, state.database);
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new RegistryError(
      "forbidden",
      `The state folder ${folder} cannot be written (${messageOf(error)}). Check its owner, or name another with --state.`,
    );
  }
  return state;
}

/** Done once the database exists, so the file also shows that the folder has had one. */
export function hideFromGit({ folder }: Pick<StateFolder, "folder">): void {
  const file = join(folder, ".gitignore");
  if (!existsSync(file)) writeFileSync(file, "*\n");
}
