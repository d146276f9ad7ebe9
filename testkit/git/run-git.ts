import { execFile } from "node:child_process";
import { devNull } from "node:os";

/** Runs git untouched by the user's configuration, and resolves to its output. */
export function runGit(args: string[], options: { input?: Buffer; protocol?: string } = {}): Promise<Buffer> {
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_PROTOCOL: options.protocol,
  };
  return new Promise((resolve, reject) => {
    const child = execFile("git", args, { env, encoding: "buffer", maxBuffer: 1 << 30 }, (error, stdout) =>
      error ? reject(Object.assign(error, { stdout })) : resolve(stdout),
    );
    // Git may exit before it has read its input; the exit status tells why.
    child.stdin?.on("error", () => {}).end(options.input);
  });
}
