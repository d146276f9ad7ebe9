import { readFileSync } from "node:fs";
import { join } from "node:path";
import { memoize, range } from "es-toolkit";
import ignore, { type Ignore } from "ignore";
import { decodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { folderOf } from "../../registry/domain/modules/module-paths.ts";
import { isFile } from "../paths.ts";

const OPTIONS = { ignorecase: false, allowRelativePaths: true };

export function patternsIn(file: string): string[] {
  if (!isFile(file)) return [];
  const text = decodeText(readFileSync(file), file);
  // PowerShell's `>>` appends UTF-16 without a mark, which passes for UTF-8 and matches nothing.
  if (text.includes("\0")) throw new RegistryError("invalid-file", `${file} has lines in UTF-16. Save it as UTF-8.`);
  // Terraform trims each line, where git keeps leading spaces.
  return text
    .normalize()
    .split(/[\r\n]+/)
    .map((line) => line.trimStart().replace(/(?<![\\\s])\s+$/, ""));
}

/**
 * Whether the ignore files of this name, from `top` down, exclude a path itself, whatever they say of the folders above
 * it. A folder's path ends in a slash. The nearest file that has a rule decides, and the patterns in `fallbacks` come last.
 * Composed and decomposed accents are the same.
 */
export function ignoreRules(top: string, name: string, fallbacks: readonly string[] = []): (path: string) => boolean {
  const rulesIn = memoize((folder: string) => {
    const rules = ignore(OPTIONS).add([...(folder === "" ? fallbacks : []), ...patternsIn(join(top, folder, name))]);
    // The library lets a file's rule for a folder decide for all within, even if a nearer file has undone it.
    const foldersAbove = (depth: number): string[] => range(1, depth).map((level) => `!/${"*/".repeat(level)}`);
    return memoize((depth: number): Ignore => ignore(OPTIONS).add(rules).add(foldersAbove(depth)));
  });
  return (path) => {
    const bare = path.replace(/\/$/, "");
    for (let folder = folderOf(bare), depth = 1; ; folder = folderOf(folder), depth++) {
      const inner = folder === "" ? path : path.slice(folder.length + 1);
      const { ignored, unignored } = rulesIn(folder)(depth).test(inner.normalize());
      if (ignored || unignored || folder === "") return ignored;
    }
  };
}
