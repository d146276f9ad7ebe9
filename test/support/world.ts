import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import { type Content, filesIn, folderWith } from "../../testkit/files.ts";
import { type GitHubOptions, startGitHub } from "../../testkit/github/index.ts";
import {
  type Environment,
  type Finished,
  jsonLines,
  type StartOptions,
  start,
  temporaryFolder,
} from "../../testkit/processes.ts";
import { PROGRAM, urlWhenReady } from "../../testkit/program.ts";

export const TOKEN = "ghp_tokenThatMustNeverBeLogged";

export type World = Awaited<ReturnType<typeof createWorld>>;
export type Server = Awaited<ReturnType<World["serve"]>>;

/** A world's `run` and `ok`, over one way of executing a command in its data folder. */
export function commandsOf(execute: (args: string[], extra?: StartOptions) => Promise<Finished>) {
  async function run(args: string[], extra?: StartOptions) {
    const result = await execute(args, extra);
    expect(result.output).not.toContain(TOKEN);
    return { ...result, lines: jsonLines(result.output) };
  }

  /** Runs a command that must succeed. */
  async function ok(...args: string[]) {
    const result = await run(args);
    expect(result.code, result.output).toBe(0);
    return result;
  }
  return { run, ok };
}

/** A GitHub stand-in, an empty data folder, and the built program pointed at both. All end with the test. */
export async function createWorld(options: GitHubOptions & { token?: boolean; env?: Environment } = {}) {
  const github = await startGitHub(options);
  onTestFinished(() => github.close());
  const data = temporaryFolder();
  // The current folder is named, since most commands refuse an empty one that is only the default.
  const env: Environment = {
    ...github.env,
    TOFU_REGISTRY_DATA: ".",
    GH_TOKEN: options.token === false ? undefined : TOKEN,
    ...options.env,
  };

  const spawn = (args: string[], extra: StartOptions = {}) =>
    start(process.execPath, [PROGRAM, ...args], { cwd: data, ...extra, env: { ...env, ...extra.env } });

  const { run, ok } = commandsOf((args, extra) => spawn(args, extra).finished);
  const write = (path: string, content: Content) => void folderWith({ [path]: content }, data);

  /** Starts `serve` on a free port, and waits until it is ready. */
  async function serve(args: string[] = [], extra?: StartOptions) {
    const started = spawn(["serve", ...(args.includes("--port") ? [] : ["--port", "0"]), ...args], extra);
    const url = await urlWhenReady(started);
    const get = (path: string, init?: RequestInit) => fetch(new URL(path, url), init);
    const json = async (path: string) => (await get(path)).json();
    return {
      ...started,
      url,
      get,
      json,
      /** The versions that the protocol lists for an address. */
      async versions(address: string): Promise<string[]> {
        const isProvider = address.split("/").length === 2;
        const body = await json(`/v1/${isProvider ? "providers" : "modules"}/${address}/versions`);
        return (isProvider ? body.versions : body.modules[0].versions).map(
          ({ version }: { version: string }) => version,
        );
      },
    };
  }

  const pathOf = (address: string) => packagePath(parseAddress(address));
  return {
    github,
    data,
    env,
    spawn,
    run,
    ok,
    serve,
    write,
    pathOf,
    exists: (path: string) => existsSync(join(data, path)),
    /** The JSON in a package's file. */
    file: (address: string) => JSON.parse(readFileSync(join(data, pathOf(address)), "utf8")),
    watch: (address: string) => write(pathOf(address), '{"versions": []}'),
    async addKey(armor: string | Uint8Array, namespace: string, ...flags: string[]) {
      const result = await run(["key", "add", "-", "--namespace", namespace, ...flags], { input: armor });
      expect(result.code, result.output).toBe(0);
      return result;
    },
    /** Every file outside the state folder, by path. */
    snapshot(): Record<string, string> {
      // The state folder is not entered, since a running server removes folders in it.
      const tops = readdirSync(data, { withFileTypes: true }).filter(({ name }) => !name.startsWith(".registry"));
      const files = tops.flatMap((top) =>
        top.isDirectory() ? filesIn(join(data, top.name)).map((path) => join(top.name, path)) : top.name,
      );
      return Object.fromEntries(files.map((path) => [path, readFileSync(join(data, path), "utf8")]));
    },
  };
}

/** Waits for something that a running server does by itself. */
export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 45_000, interval: 100 });
}
