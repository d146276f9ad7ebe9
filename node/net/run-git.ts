import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { MINUTE } from "../../registry/domain/time.ts";
import { withoutUserInfo } from "../../registry/domain/urls.ts";

export type Git = (...args: string[]) => Promise<{ stdout: string }>;

/** Uses the user's own git credentials, and never asks for any. */
export function gitIn(folder: string, variables: Record<string, string> = {}): Git {
  // In a hook these name the user's own repository, which must not be touched.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...inherited } = process.env;
  const env = { ...inherited, ...variables, GIT_TERMINAL_PROMPT: "0", GIT_ALLOW_PROTOCOL: "http:https:ssh" };
  const options = { cwd: folder, env, timeout: 10 * MINUTE, maxBuffer: Infinity };
  return (...args) => promisify(execFile)("git", ["-c", "core.autocrlf=false", ...args], options);
}

export const isGitMissing = (error: unknown): boolean => (error as { code?: unknown }).code === "ENOENT";

/** The first line that a failed command printed. */
export function gitSaid(error: unknown): string {
  const { stderr = "" } = error as { stderr?: string };
  return withoutUserInfo(stderr.trim().split("\n", 1).join()) || "no answer";
}
