import type { Address } from "./address.ts";
import { quoted, RegistryError } from "./errors.ts";
import { canonicalVersion, compareVersions, isPrerelease, NO_VERSION, newestFirst, withoutBuild } from "./version.ts";

export interface Bound {
  operator: string;
  version: string;
  /** How many of the three numbers were written. */
  precision: number;
}

const numbersOf = (version: string): string[] => version.split(/[.+-]/, 3);

/** Undefined unless every part between commas is a bound, such as `>= 1.2`. */
export function parseConstraint(constraint: string): Bound[] | undefined {
  const bounds: Bound[] = [];
  for (const part of constraint.split(",")) {
    const [, operator = "=", text = ""] = /^(~>|[<>!]=|[<>=])?\s*(\S+)$/.exec(part.trim()) ?? [];
    const version = canonicalVersion(text);
    if (!version) return undefined;
    bounds.push({ operator, version: withoutBuild(version), precision: text.replace(/[-+].*/, "").split(".").length });
  }
  return bounds;
}

/** A pre-release is ordered like any other version. */
export function allows(
  { operator, version: bound, precision }: Bound,
  version: string,
  kind: Address["kind"],
): boolean {
  const order = compareVersions(withoutBuild(version), bound);
  if (operator === "!=") return order !== 0;
  if (operator !== "~>") return operator.includes(order === 0 ? "=" : order < 0 ? "<" : ">");
  // `~> 1` limits a provider to 1.x, and sets no upper limit for a module.
  const fixed = Math.max(precision - 1, kind === "provider" ? 1 : 0);
  return order >= 0 && numbersOf(version).slice(0, fixed).join() === numbersOf(bound).slice(0, fixed).join();
}

/** The lowest version that the first bounds allow and the second do not, if there is one. */
export function firstExcluded(allowed: Bound[], others: Bound[], kind: Address["kind"]): string | undefined {
  // What is allowed changes only at a bound, just after one, or where a `~>` ends.
  const edges = [...allowed, ...others].flatMap(({ version }) => {
    const [major = 0n, minor = 0n, patch = 0n] = numbersOf(version).map(BigInt);
    const release = `${major}.${minor}.${patch}`;
    return [version, release, `${major}.${minor}.${patch + 1n}`, `${major}.${minor + 1n}.0`, `${major + 1n}.0.0`];
  });
  const fits = (bounds: Bound[], version: string): boolean =>
    (!isPrerelease(version) || bounds.some(({ operator }) => operator === "=")) &&
    bounds.every((bound) => allows(bound, version, kind));
  // No provider and no engine has the version 0.0.0.
  return ["0.0.1", ...edges]
    .sort(compareVersions)
    .find((version) => version !== NO_VERSION && fits(allowed, version) && !fits(others, version));
}

/** The version that `init` would choose. A pre-release is chosen only when it is asked for exactly. */
export function newestAllowed<T extends { version: string }>(
  entries: readonly T[],
  constraint: string,
  kind: Address["kind"],
): T | undefined {
  const bounds = constraint.trim() === "" ? [] : parseConstraint(constraint);
  if (!bounds) {
    const remedy = 'Write one such as "~> 1.2".';
    throw new RegistryError("invalid-file", `${quoted(constraint)} is no version constraint. ${remedy}`);
  }
  const isExact = bounds.some(({ operator }) => operator === "=");
  return entries
    .toSorted(newestFirst)
    .find(
      ({ version }) => (isExact || !isPrerelease(version)) && bounds.every((bound) => allows(bound, version, kind)),
    );
}

/** The versions that an operator names, as a constraint in one spelling. `1.x` is `~> 1.0`. */
export function parseVersionRange(text: string): string {
  const [, fixed] = /^v?(\d+(?:\.\d+)?)(?:\.[x*]){1,2}$/i.exec(text.trim()) ?? [];
  const bounds = text.length <= 1000 ? parseConstraint(fixed ? `~> ${fixed}.0` : text) : undefined;
  if (!bounds) {
    const remedy = 'Write one such as 1.2.3, 1.x or ">= 1.0, < 1.4".';
    throw new RegistryError("invalid-input", `${quoted(text)} is neither a version nor a constraint. ${remedy}`);
  }
  const spelled = bounds.map(({ operator, version, precision }) => {
    if (operator === "=") return version;
    const isShort = operator === "~>" && precision < 3 && !isPrerelease(version);
    return `${operator} ${isShort ? numbersOf(version).slice(0, precision).join(".") : version}`;
  });
  return spelled.join(", ");
}

/** No range holds every version. In an operator's range, `~> 1` means 1.x for a module too. */
export function rangeTest(range: string | undefined): (version: string) => boolean {
  const bounds = range === undefined ? [] : parseConstraint(range);
  return (version) => bounds?.every((bound) => allows(bound, version, "provider")) ?? false;
}
