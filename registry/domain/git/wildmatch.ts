// Git's patterns: https://git-scm.com/docs/gitignore#_pattern_format
// The libraries for them build regular expressions, which a pattern such as `*a*a*a*a*b` keeps busy for hours.

/** A test of one item, or `*` for any run of them. */
type Step<T> = ((item: T) => boolean) | "*";

/** After a mismatch only the last `*` need take more, so this is at most quadratic. */
function matches<T>(steps: readonly Step<T>[], items: ArrayLike<T>): boolean {
  let [step, item, star, taken] = [0, 0, -1, 0];
  while (item < items.length) {
    const test = steps[step];
    if (test === "*") [star, taken] = [step++, item];
    else if (test?.(items[item] as T)) [step, item] = [step + 1, item + 1];
    else if (star < 0) return false;
    else [step, item] = [star + 1, ++taken];
  }
  while (steps[step] === "*") step++;
  return step === steps.length;
}

const CLASSES: Record<string, RegExp> = {
  alnum: /[a-z\d]/i,
  alpha: /[a-z]/i,
  blank: /[ \t]/,
  cntrl: /[^ -~\x80-\xff]/,
  digit: /\d/,
  graph: /[!-~]/,
  lower: /[a-z]/,
  print: /[ -~]/,
  punct: /[!-/:-@[-`{-~]/,
  space: /[ \t\r\n]/,
  upper: /[A-Z]/,
  xdigit: /[\da-f]/i,
};

const STEP = /\[([!^]?)((?:\]|(?=[^\]]))(?:\[:[a-z]+:\]|\\.|(?!\[:[a-z]+:\])[^\\\]])*)\]|\\?./gs;
const MEMBER = /\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?/gs;

function stepOf([text, negation, members]: RegExpMatchArray): Step<string> {
  if (text === "*") return "*";
  if (text === "?") return () => true;
  if (text === "[" || text === "\\") return () => false;
  if (members === undefined) return (character) => character === text.at(-1);
  const tests = Array.from(members.matchAll(MEMBER), ([, name, first = "", last = first]) => {
    const pattern = name && Object.hasOwn(CLASSES, name) ? CLASSES[name] : undefined;
    return (character: string): boolean => pattern?.test(character) ?? (first <= character && character <= last);
  });
  return (character) => tests.some((test) => test(character)) !== Boolean(negation);
}

function segmentStep(segment: string): Step<string> {
  if (/^\*{2,}$/.test(segment)) return "*";
  const steps = Array.from(segment.matchAll(STEP), stepOf);
  return (name) => matches(steps, name);
}

/** Tests a file's path, in segments, from the folder that has the pattern. Both have one character for each byte. */
export function wildmatch(pattern: string): (path: readonly string[]) => boolean {
  const segments = pattern.includes("/") ? pattern.replace(/^\//, "").split("/") : ["**", pattern];
  const steps = segments.map(segmentStep);
  // A final `**` is all that is inside a folder, and not the folder itself.
  if (steps.at(-1) === "*") steps.push(() => true);
  return (path) => matches(steps, path);
}
