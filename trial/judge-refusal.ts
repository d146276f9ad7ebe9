import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../registry/domain/errors.ts";
import { Clone } from "./module-reference.ts";
import type { Subject } from "./subject.ts";
import { runTofuOffline } from "./tofu.ts";

/** What tofu says of a module from elsewhere, which it cannot reach here. */
const UNREACHABLE = /remote module registry|download module/;

/** Whether tofu finds nothing wrong with a clone of the tag: with its root, or if that is empty with one in modules/. */
export async function installsFromClone(subject: Subject, tag: string): Promise<boolean> {
  const project = subject.session.folder(`refused/${tag}`);
  const clone = await Clone.of(subject.repository.gitDirectory, tag, join(project, "clone"), subject.directory);
  if (!existsSync(clone.location)) return false;
  const submodules = clone.innerFolders().filter((folder) => dirname(folder) === "modules");
  for (const folder of clone.hasConfiguration(".") || submodules.length === 0 ? ["."] : submodules) {
    const call = `module "m" {\n  source = "./${join("clone", subject.directory, folder)}"\n}\n`;
    const output = await runTofuOffline(subject, project, call, "get").then(() => "", messageOf);
    if ((output.match(/Error: .*/g) ?? []).every((error) => UNREACHABLE.test(error))) return true;
  }
  return false;
}
