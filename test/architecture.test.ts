// @module-tag quick
import { readdirSync, readFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../testkit/tools.ts";

const inRegistry = (names: string) => names.split(" ").map((name) => `registry/${name}`);

/** From the bottom up, as in docs/architecture.md. A folder imports only from those before it, so none form a cycle. */
const ORDER = [
  ...inRegistry("domain ports net http web tree verify catalog"),
  ...inRegistry(
    "auth usage keys status validate docs compare search publish mirror engine repair removal client bundle export crawls submissions notify admin site",
  ),
  "crawler",
  "registry",
  ...inRegistry("storage/sql storage/object storage/node storage/cloudflare"),
  "worker",
  "node",
  "cli",
];
/** Those that may not import everything before them. */
const BARRED: Record<string, (folder: string) => boolean> = {
  "registry/storage": (folder) => !/^registry\/(domain|ports|storage\/(sql|object))$/.test(folder),
  worker: (folder) => folder === "registry/storage/node",
  node: (folder) => folder === "worker" || folder === "registry/storage/cloudflare",
  cli: (folder) => folder === "worker" || folder === "registry/storage/cloudflare",
};
const MAY_USE_NODE = ["cli", "node", "registry/storage/node"];
const NODE_PACKAGES = [...builtinModules, "better-sqlite3", "@hono/node-server"];
const GITHUB_SIGN_IN = /^crawler\/sources\/github\/(oauth|settings|user-api)\.ts$/;
const IMPORT = /(?:^(?:import|export|\})[^\n"]*from |^import |\bimport\(\s*)"([^"]+)"/gm;

function folderOf(path: string) {
  const isAssembly = posix.dirname(path) === "registry";
  return isAssembly ? "registry" : ORDER.find((folder) => folder !== "registry" && path.startsWith(`${folder}/`));
}

function mayImport(folder: string, target: string) {
  const other = folderOf(target);
  if (!other) return folder === "cli" && target === "package.json";
  const isBarred = Object.entries(BARRED).some(([name, bars]) => folder.startsWith(name) && bars(other));
  return other === folder || (ORDER.indexOf(other) < ORDER.indexOf(folder) && !isBarred);
}

/** Only the one list imports from a source's folder. The assembly may also take what signs people in with GitHub. */
function reachesIntoSource(path: string, target: string) {
  const folder = /^crawler\/sources\/(?!git\/)[^/]+\//.exec(target)?.[0];
  if (!folder || path.startsWith(folder) || path === "crawler/sources/index.ts") return false;
  return !(folderOf(path) === "registry" && GITHUB_SIGN_IN.test(target));
}

function violationsIn(path: string, source: string) {
  const folder = folderOf(path);
  if (!folder) return [`${path} is in no folder of the order`];
  const violations: string[] = [];
  for (const [, specifier] of source.matchAll(IMPORT)) {
    if (specifier.startsWith(".")) {
      const target = posix.join(posix.dirname(path), specifier);
      if (!mayImport(folder, target) || reachesIntoSource(path, target)) violations.push(`${path} imports ${target}`);
    } else if (specifier.startsWith("@octokit/") && !path.startsWith("crawler/sources/github/")) {
      violations.push(`${path} imports ${specifier}`);
    } else if (specifier.startsWith("node:") || NODE_PACKAGES.includes(specifier)) {
      // Web Crypto cannot hash a stream, and Workers offer Node's hashing.
      const isWorkerHashing = specifier === "node:crypto" && folder === "registry/storage/cloudflare";
      if (!MAY_USE_NODE.includes(folder) && !isWorkerHashing) violations.push(`${path} imports ${specifier}`);
    }
  }
  if (!MAY_USE_NODE.includes(folder) && /\b(Buffer\.|process\.[a-z])/.test(source))
    violations.push(`${path} uses a Node global`);
  // With `{ z }` the bundler keeps all of zod, and every command starts more slowly.
  if (/\bz\b.* \} from "zod"/.test(source)) violations.push(`${path} must import * as z from "zod"`);
  return violations;
}

function sourcesIn(...folders: string[]) {
  return folders
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`))
    .filter((path) => /\.(tsx?|mjs)$/.test(path))
    .map((path) => [path, readFileSync(join(ROOT, path), "utf8")]);
}

test("imports point down, and the core uses no Node API", () => {
  const sources = sourcesIn("registry", "crawler", "node", "cli", "worker");
  expect(sources.length).toBeGreaterThan(100);
  const violations = sources.flatMap(([path, source]) => violationsIn(path, source));
  expect(violations).toEqual([]);
});

test("only the two logs print, so that all output is escaped", () => {
  const printing = sourcesIn("registry", "crawler", "node", "cli", "worker").filter(([, source]) =>
    /\b(std(out|err)\.write|console\.\w+)\(/.test(source),
  );
  expect(printing.map(([path]) => path)).toEqual(["node/output.ts", "worker/log.ts"]);
});

test("the demo, the benchmark, the trial and the test kit import nothing from the tests", () => {
  const imports = sourcesIn("demo", "bench", "trial", "testkit").flatMap(([path, source]) =>
    [...source.matchAll(IMPORT)].map(([, specifier]) => posix.join(posix.dirname(path), specifier)),
  );
  expect(imports).toContain("testkit/github/index.ts");
  expect(imports.filter((target) => target.startsWith("test/"))).toEqual([]);
});

test.each([
  ["registry/domain/a.ts", 'import type { Tree } from "../ports/tree.ts";'],
  ["registry/keys/a.ts", 'import {\n  createFileTree,\n} from "../storage/node/file-tree.ts";'],
  ["registry/http/a.ts", 'const { sweep } = await import("../../crawler/sweep.ts");'],
  ["registry/auth/a.ts", 'import { submit } from "../submissions/submit.ts";'],
  ["registry/storage/sql/a.ts", 'import { rank } from "../../search/ranking.ts";'],
  ["registry/unlisted/a.ts", ""],
  ["crawler/a.ts", 'import { readFile } from "node:fs";'],
  ["crawler/a.ts", 'import { Octokit } from "@octokit/rest";'],
  ["crawler/a.ts", 'import { Quota } from "./sources/github/quota.ts";'],
  ["crawler/sources/gitea/a.ts", 'import { RestApi } from "../github/rest.ts";'],
  ["registry/app.ts", 'import { RestApi } from "../crawler/sources/github/rest.ts";'],
  ["cli/a.ts", 'import { gitHubSignIn } from "../crawler/sources/github/oauth.ts";'],
  ["node/a.ts", 'import { duration } from "../cli/options.ts";'],
  ["worker/a.ts", 'export * from "../node/output.ts";'],
  ["registry/web/a.ts", 'import { z } from "zod";'],
  ["registry/web/a.ts", "const token = process.env.TOKEN;"],
])("the rule catches %s with %j", (path, source) => {
  expect(violationsIn(path, source)).toHaveLength(1);
});

test("a server starts without the libraries that are slow to load", () => {
  const loaded = new Set(["cli/main.ts", "node/server/run-server.ts", "node/server/jobs.ts"]);
  for (const path of loaded) {
    const source = /\.tsx?$/.test(path) ? readFileSync(join(ROOT, path), "utf8") : "";
    for (const [, specifier] of source.matchAll(/^(?:import|export) (?!type )[^;"]*?from "([^"]+)"/gm))
      loaded.add(specifier.startsWith(".") ? posix.join(posix.dirname(path), specifier) : specifier);
  }
  expect([...loaded]).toContain("registry/app.ts");
  expect([...loaded].filter((name) => /^(@zip\.js|openpgp|markdown-it|gemoji|xss)/.test(name))).toEqual([]);
});
