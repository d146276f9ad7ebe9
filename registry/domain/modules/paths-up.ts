import { tokenAt } from "../hcl/tokens.ts";
import { isTurnOver, type Work } from "../turns.ts";
import { folderOf } from "./module-paths.ts";

// The paths that a configuration file names by `..`. Where its text leaves a doubt, more are taken.

/** Such a line of a heredoc is a script's comment, unless it has an interpolation. */
const COMMENT_LINE = /^[ \t]*(#|\/\/)(?!.*\$\{).*/gm;
/** A path from its first `..`, as far as it is spelled out. `down` has the folders that it enters before that. */
const PATH_UP =
  /(?<![\w.])(?=\.\.)(?<=(?:(?:"|\}\/)(?<down>(?:[\w.-]{1,255}\/){1,16}))?)(?:\.\.(?:[/\\]+|(?=")))+[^"$%*?[{\r\n]*(?<rest>.?)/g;
const PARENT = /\bdirname\(/g;
const MODULE_PATH = /\bpath\.module\b/;

/** Comments and descriptions often show how to call the module, by paths that it does not read. */
function* withoutProse(source: string): Work<string> {
  const parts: string[] = [];
  let [from, beforeLast, last] = [0, "", ""];
  for (let token = tokenAt(source, 0); token.kind !== "end"; token = tokenAt(source, token.end)) {
    const text = source.slice(token.start, token.end);
    const isText = (token.kind === "string" || token.kind === "heredoc") && !text.includes("${");
    if (token.kind === "comment" || (isText && beforeLast === "description" && last === "=")) {
      parts.push(source.slice(from, token.start));
      from = token.end;
    }
    [beforeLast, last] = [last, text];
    if (isTurnOver(1 + text.length / 100)) yield;
  }
  return [...parts, source.slice(from)].join(" ");
}

/** Each is relative to the file's folder. One that goes on in an expression gives its folder. */
export function* pathsUpIn(source: string, { isJson = false } = {}): Work<Set<string>> {
  const paths = new Set<string>();
  if (!/\.\.|dirname\(/.test(source)) return paths;
  const code = isJson ? source : yield* withoutProse(source);
  for (const line of code.replace(COMMENT_LINE, "").split("\n")) {
    for (const { 0: match, groups: { down = "", rest = "" } = {} } of line.matchAll(PATH_UP)) {
      const spelled = down + match.slice(0, match.length - rest.length);
      paths.add(rest === '"' || rest === "" ? spelled : folderOf(spelled));
      // In a shell command a path ends at a space, and in a string it need not.
      for (const word of spelled.split(/[\s';]/, 2).slice(0, -1)) paths.add(word);
      if (isTurnOver(2)) yield;
    }
    const parents = MODULE_PATH.test(line) ? (line.match(PARENT)?.length ?? 0) : 0;
    if (parents > 0) paths.add("../".repeat(parents));
    if (isTurnOver()) yield;
  }
  return paths;
}
