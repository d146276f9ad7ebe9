/** `*` stands for any text. Taking each piece at its first place is enough, and never backtracks. */
export function matchesPattern(pattern: string, text: string): boolean {
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

/** Whether a grant's target covers a namespace or an address. A namespace covers its packages, and `*` stays within a part. */
export function matchesTarget(pattern: string, target: string): boolean {
  const [wanted, given] = [pattern.split("/"), target.split("/")];
  return (
    (wanted.length === 1 || wanted.length === given.length) &&
    wanted.every((part, at) => matchesPattern(part, given[at] ?? ""))
  );
}

export function matchesAnyTarget(patterns: readonly string[], target: string): boolean {
  return patterns.some((pattern) => matchesTarget(pattern, target));
}

/** How the addresses that these targets cover start, as far as their namespaces go. None is the start of another. */
export function startsOf(targets: readonly string[]): string[] {
  const starts = new Set(targets.map((target) => `${target.split("/")[0]}/`.split("*")[0] ?? ""));
  return [...starts].filter((start) => ![...starts].some((other) => other !== start && start.startsWith(other))).sort();
}
