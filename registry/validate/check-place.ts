import { addressOf, formatAddress, whyUnaddressable } from "../domain/address.ts";
import { packagePath, type TreeFile } from "../domain/tree-paths.ts";
import type { TreeEntry } from "../ports/tree.ts";
import { errorAt, type Problem, warningAt } from "./finding.ts";
import type { TreeContext } from "./tree-context.ts";

const LAYOUTS: Record<string, string> = {
  providers: "providers/L/NAMESPACE/NAME.json",
  modules: "modules/L/NAMESPACE/NAME/SYSTEM.json",
  keys: "keys/L/NAMESPACE/[PROVIDER/]NAME.asc",
  namespaces: "namespaces/L/NAMESPACE.json",
};

/** Where a package's file belongs, going by the end of its path. */
function likelyPath(root: string, path: string): string | undefined {
  const parts = path.slice(root.length + 1, -".json".length).split("/");
  const address = addressOf(parts.slice(root === "providers" ? -2 : -3).join("/"));
  // A namespace of one letter would only be the letter's folder.
  return address && `${address.kind}s` === root && address.namespace.length > 1 ? packagePath(address) : undefined;
}

function unreadFile({ paths }: TreeContext, path: string): Problem {
  const root = path.split("/", 1)[0] ?? "";
  const layout = `${LAYOUTS[root]}, where L is the namespace's first character`;
  if (!(root === "keys" ? /\.(asc|gpg|pgp|pub|key)$/ : /\.json$/).test(path)) {
    return warningAt("stray-file", "", "The registry does not read this file.", `Delete it, or name it ${layout}.`);
  }
  const meant = root === "keys" ? undefined : likelyPath(root, path);
  if (meant && paths.has(meant)) {
    const message = `The file is in the wrong folder, and is not served. ${meant} is served instead.`;
    return warningAt("misplaced-file", "", message, "Delete it.");
  }
  const message = "The file is not where the registry looks, so nothing in it is served.";
  return errorAt("misplaced-file", "", message, `Move it to ${meant ?? layout}.`);
}

/** What is wrong with where a file is, or with its name. */
export function placeProblems(context: TreeContext, entry: TreeEntry, file: TreeFile | undefined): Problem[] {
  if (entry.unreadable) {
    return [errorAt("unreadable", "", `The folder cannot be listed: ${entry.unreadable}.`, "Check its permissions.")];
  }
  if (!file) return [unreadFile(context, entry.path)];
  const problems = (entry.shadows ?? []).map((other) =>
    errorAt(
      "shadowed-file",
      "",
      `${other} differs from this path only in case, and is not read.`,
      "Merge it into this file.",
    ),
  );
  if (entry.storedAs) {
    problems.push(
      warningAt(
        "upper-case-path",
        "",
        "The path is not in lower case. It is read all the same.",
        `Rename it to ${entry.path}.`,
      ),
    );
  }
  const why = file.kind === "package" && whyUnaddressable(file.address);
  if (why) {
    const message = `${formatAddress(file.address)} cannot be written in a source: ${why}.`;
    problems.push(
      errorAt("unaddressable", "", message, "Add the repository again with another --address, and delete the file."),
    );
  }
  return problems;
}
