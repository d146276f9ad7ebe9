import { existsSync, readdirSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "..");
const TOOLS = join(ROOT, ".tools");

export const TOOL_NAMES = [
  "tofu",
  "terraform",
  "terragrunt",
  "goreleaser",
  "go",
  "gitea",
  "nginx",
  "chromium",
  "script",
  "null-provider",
] as const;
export type Tool = (typeof TOOL_NAMES)[number];

/** Where tests look for programs. The quick tests narrow it. */
export const TOOL_PATH =
  process.env.TEST_TOOL_PATH ?? [join(TOOLS, "bin"), process.env.PATH, "/usr/sbin"].join(delimiter);

function findNullProvider() {
  const tofu = findTool("tofu");
  // conda-forge puts providers in plugins/, beside bin/.
  const folders = [join(TOOLS, "plugins"), ...(tofu ? [resolve(tofu, "../../plugins")] : [])].filter(existsSync);
  return folders
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name))))
    .find((path) => /terraform-provider-null_v[^/]*$/.test(path));
}

export function findTool(name: Tool): string | undefined {
  if (name === "null-provider") return findNullProvider();
  return TOOL_PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** For `skipIf`. The global set-up has already said what is missing, and in CI has failed the run. */
export function lacks(...names: Tool[]) {
  return names.some((name) => !findTool(name));
}
