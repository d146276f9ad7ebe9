// Real npm installs a package with our package.json and scripts. Its program and dependencies are cut down, so that
// nothing is compiled. package.test.ts runs the whole program from its tarball.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { startNpmRegistry } from "../../testkit/npm-registry.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { ROOT } from "../../testkit/tools.ts";

/** One that the build puts into dist/, one that the tarball carries, and one that npm installs beside it. */
const DEPENDENCIES = ["commander", "ignore", "modern-tar"];
const PROGRAM = `#!/usr/bin/env node
${DEPENDENCIES.map((name) => `import "${name}";`).join("\n")}
console.log("started" as string);
`;

const only = (versions: Record<string, string>, names: string[]) =>
  Object.fromEntries(names.map((name) => [name, versions[name]]));

/** A git repository with no node_modules, and a user who has only the loopback registry. */
async function createCheckout() {
  const registry = await startNpmRegistry();
  onTestFinished(registry.close);
  const [checkout, home] = [temporaryFolder(), temporaryFolder()];
  const settings = [`registry=${registry.url}`, "audit=false", "fund=false", "update-notifier=false"];
  writeFileSync(join(home, ".npmrc"), [...settings, `prefix=${join(home, "unused-prefix")}`].join("\n"));
  async function ok(cwd: string, command: string, ...args: string[]) {
    const result = await run(command, args, { cwd, env: { HOME: home } });
    expect(result.code, result.output).toBe(0);
    return result.stdout.trim();
  }

  const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  manifest.dependencies = only(manifest.dependencies, DEPENDENCIES);
  manifest.devDependencies = only(manifest.devDependencies, ["esbuild"]);
  writeFileSync(join(checkout, "package.json"), JSON.stringify(manifest));
  for (const name of ["scripts", ".npmrc", ".gitignore"])
    cpSync(join(ROOT, name), join(checkout, name), { recursive: true });
  mkdirSync(join(checkout, "cli"));
  writeFileSync(join(checkout, "cli/main.ts"), PROGRAM);
  await ok(checkout, "npm", "install", "--package-lock-only", "--ignore-scripts");
  await ok(checkout, "git", "init");
  await ok(checkout, "git", "add", ".");
  await ok(checkout, "git", "-c", "user.name=Test", "-c", "user.email=test@example.test", "commit", "-m", "All");

  /** Installs globally and into a project, and runs each program when all that it was made from is gone. */
  async function expectToInstall(source: string) {
    const [prefix, project] = [temporaryFolder(), temporaryFolder()];
    await ok(home, "npm", "install", "--global", "--prefix", prefix, source);
    writeFileSync(join(project, "package.json"), "{}");
    await ok(project, "npm", "install", source);
    for (const folder of [checkout, join(home, ".npm")]) rmSync(folder, { recursive: true });
    for (const bin of [join(prefix, "bin"), join(project, "node_modules/.bin")])
      expect(await ok(home, join(bin, "tofu-registry"))).toBe("started");
  }
  return { checkout, ok, expectToInstall };
}

test("a git URL installs globally and into a project", async () => {
  const { checkout, expectToInstall } = await createCheckout();
  await expectToInstall(`git+${pathToFileURL(checkout)}`);
});

test("`npm pack` in a fresh clone makes a tarball that installs globally and into a project", async () => {
  const { checkout, ok, expectToInstall } = await createCheckout();
  const tarball = (await ok(checkout, "npm", "pack")).split("\n").at(-1) ?? "";
  await expectToInstall(join(checkout, tarball));
});
