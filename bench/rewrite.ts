// Checks that a data tree survives being read and written again: see docs/operating/migrating.md. It changes no file.
import { existsSync } from "node:fs";
import { messageOf } from "../registry/domain/errors.ts";
import { formatJson, parseJson } from "../registry/domain/json-file.ts";
import { PackageEdit } from "../registry/domain/package-edit.ts";
import type { PackageVersion } from "../registry/domain/package-schema.ts";
import { listAll } from "../registry/ports/tree.ts";
import { createFileTree } from "../registry/storage/node/file-tree.ts";

const NEWEST = "999999999999999999.0.0";

/** Whether the new text is the old one with one run of lines put in, which holds exactly this entry. */
function addsOnly(before: string, after: string, entry: PackageVersion): boolean {
  const [old, current] = [before.split("\n"), after.split("\n")];
  const start = current.findIndex((line) => line.includes(NEWEST)) - 1;
  const added = current.splice(start, current.length - old.length).join("");
  return (
    current.join("\n") === before && JSON.stringify(JSON.parse(added.replace(/,\s*$/, ""))) === JSON.stringify(entry)
  );
}

/** Returns whether a version was also added. Throws if the file does not survive. */
function check(path: string, bytes: Buffer): boolean {
  const json = parseJson(bytes) as { versions?: PackageVersion[] };
  const kind = /^(provider|module)s\//.exec(path)?.[1] as "provider" | "module" | undefined;
  const edit = kind && new PackageEdit(kind, json);
  if (!bytes.equals(formatJson(edit?.json ?? json, bytes))) throw new Error("A rewrite changes its bytes.");
  const [first] = json.versions ?? [];
  if (!edit || !first) return false;
  const entry = { ...first, version: NEWEST };
  edit.addVersion(entry);
  if (addsOnly(String(bytes), String(Buffer.from(formatJson(edit.json, bytes))), entry)) return true;
  throw new Error("Adding a version changes other lines.");
}

const folders = process.argv.slice(2);
if (folders.length === 0 || !folders.every(existsSync)) {
  console.error("Usage: node --import tsx bench/rewrite.ts DATA_FOLDER...");
  process.exit(2);
}
for (const folder of folders) {
  const tree = createFileTree(folder);
  const paths = (await listAll(tree, "")).map(({ path }) => path).filter((path) => path.endsWith(".json"));
  let [extended, failed] = [0, 0];
  for (const path of paths) {
    try {
      if (check(path, Buffer.from((await tree.read(path))?.bytes ?? []))) extended++;
    } catch (error) {
      failed++;
      console.error(`${path}: ${messageOf(error)}`);
    }
  }
  console.log(
    `${folder}: ${paths.length - failed} of ${paths.length} files survive, and ${extended} took a version as a diff of only that version.`,
  );
  if (failed > 0 || paths.length === 0) process.exitCode = 1;
}
