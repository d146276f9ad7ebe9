import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "..");

/** @type {(path: string) => any} */
export const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));

/** @returns {boolean} */
function isInstalled() {
  if (!existsSync(join(root, "node_modules/.package-lock.json"))) return false;
  const { packages } = readJson("package-lock.json");
  return Object.entries(packages).every(([path, { version, optional }]) => {
    if (path === "" || optional) return true;
    return existsSync(join(root, path, "package.json")) && readJson(`${path}/package.json`).version === version;
  });
}

/**
 * Installs the dependencies if they are missing or out of date.
 * @param {string[]} flags More flags for `npm ci`.
 */
export function installDependencies(...flags) {
  if (isInstalled()) return;
  console.error(
    "Installing dependencies. Where no prebuilt SQLite can be downloaded, compiling it takes a few minutes.",
  );
  // The npm that runs this script passes its own flags down as variables, so these are set back.
  const here = ["--global=false", "--location=project", "--dry-run=false", "--include=dev", "--include=optional"];
  execSync(["npm ci", ...here, ...flags].join(" "), {
    cwd: root,
    // Standard output is left to the caller: `npm pack` prints the tarball's name there.
    stdio: ["inherit", process.stderr, "inherit"],
    env: { JOBS: "max", ...process.env },
  });
}
