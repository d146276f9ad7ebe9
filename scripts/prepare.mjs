// Builds for `npm install`, `npm pack` and an install from a git URL.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { installDependencies, readJson, root } from "./dependencies.mjs";

/**
 * npm prepares a git URL by running `npm install` in a temporary clone. That command inherits `--global`, so it
 * installs no dependencies, and replaces the folder that the package is about to be unpacked in with a link to the
 * clone. This puts a folder back.
 *
 * Whatever was in the folder is lost. So package.json has `bundleDependencies`: npm unpacks a package that has any
 * before its other dependencies, and not at the same time.
 */
function undoGlobalLink() {
  const prefix = process.env.npm_config_global_prefix;
  if (!prefix) return;
  const folder = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", readJson("package.json").name);
  if (!existsSync(folder) || !lstatSync(folder).isSymbolicLink() || realpathSync(folder) !== root) return;
  unlinkSync(folder);
  mkdirSync(folder);
}

// npm sets this variable for the command that it runs in its temporary clone.
if (process.env._PACOTE_NO_PREPARE_) {
  undoGlobalLink();
  // The clone is only built, never run, so SQLite need not be compiled.
  installDependencies("--ignore-scripts");
} else if (process.env.npm_command !== "ci") {
  // `npm ci` runs this script, so it must not be started from here again.
  installDependencies();
}
await import("./build.mjs");
