import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { omit } from "es-toolkit";
import { MINUTE } from "../../registry/domain/time.ts";
import { withoutUserInfo } from "../../registry/domain/urls.ts";

export type Git = (...args: string[]) => Promise<{ stdout: string }>;

/** In a hook these name the user's own repository, which must not be taken for the one that git is run in. */
const OF_ONE_REPOSITORY = [
  "GIT_DIR",
  "GIT_COMMON_DIR",
  "GIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_CONFIG",
];

export const gitEnvironment = (): NodeJS.ProcessEnv => omit(process.env, OF_ONE_REPOSITORY);

/** Uses the user's own git credentials, and never asks for any. */
export function gitIn(folder: string, variables: Record<string, string> = {}): Git {
  const env = { ...gitEnvironment(), ...variables, GIT_TERMINAL_PROMPT: "0", GIT_ALLOW_PROTOCOL: "http:https:ssh" };
  const options = { cwd: folder, env, timeout: 10 * MINUTE, maxBuffer: Infinity };
  // No hook runs: the user's `core.hooksPath` may name a folder of what is checked out. Line ends are as on Linux.
  const settings = [`core.hooksPath=${join(folder, ".git", "none")}`, "core.autocrlf=false", "core.eol=lf"];
  const flags = settings.flatMap((setting) => ["-c", setting]);
  return (...args) => promisify(execFile)("git", [...flags, ...args], options);
}

export const isGitMissing = (error: unknown): boolean => (error as { code?: unknown }).code === "ENOENT";

/** The first line that a failed command printed, other than Git LFS's progress. */
export function gitSaid(error: unknown): string {
  const { stderr = "" } = error as { stderr?: string };
  const lines = stderr.trim().split("\n");
  return withoutUserInfo(lines.find((line) => !line.startsWith("Downloading ")) ?? "") || "no answer";
}
