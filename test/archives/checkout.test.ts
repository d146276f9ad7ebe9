// @module-tag quick
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bytesOf, streamOf } from "../../registry/domain/bytes.ts";
import { DamagedPack, Pack } from "../../registry/domain/git/pack.ts";
import { wildmatch } from "../../registry/domain/git/wildmatch.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { Checkout } from "../../registry/verify/git-checkout.ts";
import { incompressibleText } from "../../testkit/archive-samples.ts";
import { describeFile } from "../../testkit/file-tree.ts";
import { GitStore } from "../../testkit/git/git-store.ts";
import { runGit } from "../../testkit/git/run-git.ts";
import { filesOfFolder } from "../../testkit/module-trees.ts";
import { temporaryFolder } from "../../testkit/processes.ts";

const SAMPLE = { seed: 14, numRuns: 150 };

const one = (...values: string[]) => fc.constantFrom(...values);
const pattern = fc
  .array(
    one(
      "a",
      "b",
      "é",
      ".",
      "/",
      "*",
      "*",
      "*",
      "**",
      "/**",
      "**/",
      "?",
      "[a-b]",
      "[!a]",
      "[]a]",
      "[[:alpha:]]",
      "\\a",
      "[",
    ),
    { minLength: 1, maxLength: 3 },
  )
  .map((parts) => parts.join(""));
const states = one(
  "eol=crlf",
  "eol=crlf",
  "eol=lf",
  "!eol",
  "text",
  "-text",
  "text=auto",
  "-crlf",
  "binary",
  "ident",
  "dos",
  "-dos",
  "b@d",
);
const rules = fc
  .array(fc.tuple(fc.oneof(pattern, one("*", '"\\141"')), fc.array(states, { minLength: 1, maxLength: 3 })), {
    maxLength: 5,
  })
  .map((lines) => lines.map(([path, words]) => `${path} ${words.join(" ")}\r\n`).join(""));
const content = one("a\nb\n", "a\nb\n", "a\r\nb\n", "a\rb\n", "\x01\n", "a\n\x1a", "\0\n", "$Id$\n$Id$Id$");
const PATHS = ["a", "ab", "é", "a.b", "b/a", "b/b/a", "b/b/é", "ba/ab"];

/** A commit of these files as git packs it. */
async function packOf(files: [string, string][]) {
  const store = new GitStore(temporaryFolder());
  const person = "A <a@example.com> 0 +0000";
  const commit = store.add("commit", `tree ${store.addTree(files)}\nauthor ${person}\ncommitter ${person}\n\n`);
  const directory = store.flush([["refs/heads/main", commit]]);
  const pack = await runGit(["--git-dir", directory, "pack-objects", "--revs", "--stdout"], {
    input: Buffer.from(commit),
  });
  return { pack, directory };
}

/** The same, and as git checks it out. */
async function packAndClone(files: [string, string][]) {
  const [{ pack, directory }, clone] = [await packOf(files), join(temporaryFolder(), "clone")];
  await runGit(["clone", "--quiet", directory, clone]);
  return { pack, cloned: filesOfFolder(clone) };
}

async function checkOut(pack: Uint8Array, deltaBytes?: number) {
  const blobs = createFileBlobs(temporaryFolder());
  await using staged = await blobs.stage(streamOf(pack));
  const files = {};
  for await (const { name, type, open } of new Checkout(
    await Pack.open(staged, nodeHasher, deltaBytes),
    {},
    blobs,
  ).entries()) {
    if (type === "file") files[name] = describeFile(await bytesOf(open()));
  }
  return files;
}

test("attributes change a file as they do in a clone", async () => {
  const cases = fc.sample(fc.tuple(rules, rules, content), SAMPLE);
  const files = cases.flatMap(([outer, inner, text], at): [string, string][] => [
    [`${at}/.gitattributes`, outer],
    [`${at}/b/.gitattributes`, `[attr]dos -text\n${inner}`],
    ...PATHS.map((path): [string, string] => [`${at}/${path}`, text]),
  ]);
  const { pack, cloned } = await packAndClone([[".gitattributes", "[attr]dos text eol=crlf\n"], ...files]);
  const changed = files.filter(([path, text]) => cloned[path] !== describeFile(text));
  expect(changed.length).toBeGreaterThan(50);
  expect(await checkOut(pack)).toEqual(cloned);
});

test("files that git packs as deltas come out whole, and a damaged pack gives none", async () => {
  const text = incompressibleText(300_000);
  const files = [0, 1, 2, 3, 4].map((n): [string, string] => [
    `${n}.txt`,
    text.slice(0, 70_000 * n) + n + text.slice(70_001 * n),
  ]);
  const { pack, cloned } = await packAndClone(files);
  expect(pack.length).toBeLessThan(text.length);
  expect(await checkOut(pack)).toEqual(cloned);
  await expect(checkOut(pack, 3 * text.length)).rejects.toThrow("too large deltas");
  for (const damaged of [pack.subarray(0, 100_000), pack.with(100_000, ~pack[100_000])]) {
    await expect(checkOut(damaged)).rejects.toThrow(DamagedPack);
  }
});

const macros = (count: number) => `[attr]m ${"a".repeat(2000)}\n`.repeat(count);
const nested = (depth: number, name: string, text: string) =>
  Array.from({ length: depth }, (_, n): [string, string] => ["a/".repeat(n) + name, text]);
const longPaths = Array.from({ length: 60 }, (_, n) => [`${"a".repeat(240)}/`.repeat(4) + n, ""]);

test.each([
  ["nested .gitattributes", () => nested(3, ".gitattributes", macros(50)), "with those above it"],
  ["rules times paths", () => [[".gitattributes", macros(120)], ...longPaths], "too many rules"],
  ["nested trees", () => nested(5, "z".repeat(4_000_000), ""), "16 MiB of names"],
])("a commit is refused when its %s add up", async (_, files, reason) => {
  await expect(checkOut((await packOf(files())).pack)).rejects.toThrow(reason);
});

test("a pattern with many stars ends", () => {
  expect(wildmatch(`${"**/*a".repeat(100)}b`)(Array(200).fill("a".repeat(200)))).toBe(false);
  expect(wildmatch(`${"*a".repeat(100)}b`)(["a".repeat(255)])).toBe(false);
});
