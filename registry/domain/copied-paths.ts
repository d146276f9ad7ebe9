import { encodeText } from "./bytes.ts";
import { quoted, RegistryError } from "./errors.ts";
import { TREE_ROOTS } from "./tree-paths.ts";

/** What is copied from the top of a data folder. The data's licence travels with it; nothing else there does. */
export const COPIED_ROOTS: readonly string[] = ["LICENSE", ...TREE_ROOTS];

const LONGEST_PATH_BYTES = 900;
/** A writer's lock, and git's own folder, whose hooks a copy must never be able to plant. */
const NEVER_COPIED = /^\.(.*\.lock|git)$/i;

export function isCopiedPath(path: string): boolean {
  const [root = "", ...rest] = path.split("/");
  const isFolder = root !== "LICENSE" && !root.endsWith(".json");
  return (
    COPIED_ROOTS.includes(root) &&
    isFolder === rest.length > 0 &&
    rest.every((segment) => !["", ".", ".."].includes(segment) && !NEVER_COPIED.test(segment)) &&
    !/[\\\p{Cc}\p{Cs}]/u.test(path) &&
    encodeText(path).length <= LONGEST_PATH_BYTES
  );
}

export function requireCopiedPath(path: string): void {
  if (isCopiedPath(path)) return;
  throw new RegistryError("invalid-input", `${quoted(path)} is not a path inside the data tree. Rename the file.`);
}
