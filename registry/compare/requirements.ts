import type { ModuleFacts } from "../docs/model.ts";
import type { Address } from "../domain/address.ts";
import { type Bound, firstExcluded, parseConstraint } from "../domain/constraints.ts";
import { countSteps, isTurnOver, type Work } from "../domain/turns.ts";
import { type Finding, type Found, paired } from "./comparison.ts";
import type { ModuleVersionFacts } from "./module-version.ts";

type Provider = ModuleFacts["providers"][number];

/** The work grows with the square of a constraint's length. */
const LONGEST_CONSTRAINT = 300;
const ENGINE = "required_version";

function boundsOf(constraint: string | undefined): Bound[] | undefined {
  if (!constraint?.trim()) return [];
  return constraint.length <= LONGEST_CONSTRAINT ? parseConstraint(constraint) : undefined;
}

/** Undefined if both allow the same versions. */
function constraintChange(
  before: string | undefined,
  after: string | undefined,
  kind: Address["kind"],
): Omit<Found, "kind"> | undefined {
  if (before === after) return undefined;
  const [old, now] = [boundsOf(before), boundsOf(after)];
  if (!old || !now) {
    const details = ["One of the constraints could not be read."];
    return { effect: now ? "review" : "breaking", before, after, details };
  }
  countSteps(10 * (old.length + now.length) ** 2);
  if (firstExcluded(old, now, kind)) {
    return { effect: "breaking", before, after, details: ["It excludes versions that were allowed."] };
  }
  return firstExcluded(now, old, kind) ? { effect: "safe", before, after } : undefined;
}

/** Each client takes an address without a host for one on its own public registry. */
export function withoutPublicHost(source: string): string {
  return source.replace(/^registry\.(opentofu\.org|terraform\.io)\//i, "");
}

function sourceOf({ source }: Provider): string {
  const short = withoutPublicHost(source).toLowerCase();
  return short.includes("/") ? short : `hashicorp/${short}`;
}

function providerChanges(name: string, before: Provider | undefined, after: Provider | undefined): Finding[] {
  const aliases = paired(before?.aliases ?? [], after?.aliases ?? [], String).flatMap(
    ([alias, old, now]): Finding[] => {
      if (old && now) return [];
      if (old) return [{ kind: "provider-alias-removed", name: alias, effect: "review" }];
      const details = ["A call must pass it in its providers argument."];
      return [{ kind: "provider-alias-added", name: alias, effect: "breaking", details }];
    },
  );
  const described = (one?: Provider): string | undefined => one && [one.source, one.version].join(" ").trim();
  const values = { name, before: described(before), after: described(after) };
  if (!after) return [{ kind: "provider-removed", effect: "safe", ...values }, ...aliases];
  if (!before) {
    const details = ["It may need configuring, and its constraint must fit yours."];
    return [{ kind: "provider-added", effect: "review", ...values, details }, ...aliases];
  }
  if (sourceOf(before) !== sourceOf(after))
    return [{ kind: "provider-source-changed", effect: "breaking", ...values }, ...aliases];
  const change = constraintChange(before.version, after.version, "provider");
  return change ? [{ kind: "provider-constraint-changed", name, ...change }, ...aliases] : aliases;
}

function* ownChanges(before: ModuleFacts, after: ModuleFacts): Work<Finding[]> {
  // The engine reads its constraint as it does a module's.
  const engine = constraintChange(before.requiredVersion, after.requiredVersion, "module");
  const findings: Finding[] = engine ? [{ kind: "engine-constraint-changed", name: ENGINE, ...engine }] : [];
  // A provider is known by its source, so one that only has another local name is still the same.
  const [oldNames, newNames] = [before, after].map(({ providers }) => new Set(providers.map(({ name }) => name)));
  const renamed = new Map(
    after.providers.flatMap((one) => (oldNames?.has(one.name) ? [] : [[sourceOf(one), one.name]])),
  );
  const earlier = before.providers.map((one) =>
    newNames?.has(one.name) ? one : { ...one, name: renamed.get(sourceOf(one)) ?? one.name },
  );
  for (const [name, old, now] of paired(earlier, after.providers, (one) => one.name)) {
    if (isTurnOver()) yield;
    findings.push(...providerChanges(name, old, now));
  }
  return findings;
}

/** All that `init` must satisfy for a folder and the submodules under it, by provider's source. */
function* wholeConstraints(version: ModuleVersionFacts, root: string): Work<Map<string, Set<string>> | undefined> {
  const [paths, constraints] = [new Set([root]), new Map<string, Set<string>>()];
  function add(subject: string, constraint = ""): void {
    const bounds = constraints.get(subject) ?? new Set();
    for (const bound of constraint.split(",")) if (bound.trim()) bounds.add(bound.trim());
    constraints.set(subject, bounds);
  }
  for (const path of paths) {
    const folder = version.folders.get(path);
    if (!folder || version.lacksFiles(path)) return undefined;
    if (isTurnOver(1 + folder.managed.size + folder.facts.providers.length)) yield;
    add(ENGINE, folder.facts.requiredVersion);
    for (const provider of folder.facts.providers) add(sourceOf(provider), provider.version);
    for (const called of folder.managed.values()) if (called.folder !== undefined) paths.add(called.folder);
  }
  return constraints;
}

/** The changes to what one folder requires of the engine and of providers, itself or through a submodule. */
export function* requirementChanges(
  before: ModuleVersionFacts,
  after: ModuleVersionFacts,
  path: string,
): Work<Finding[]> {
  const [old, now] = [before, after].map(({ folders }) => folders.get(path)?.facts);
  if (!old || !now) return [];
  const findings = new Map((yield* ownChanges(old, now)).map((finding) => [finding.name, finding]));
  const [earlier, later] = [yield* wholeConstraints(before, path), yield* wholeConstraints(after, path)];
  const names = new Map(now.providers.map((provider) => [sourceOf(provider), provider.name]));
  for (const [subject, bounds] of later ?? []) {
    const name = names.get(subject) ?? subject;
    const [from, to] = [earlier?.get(subject), bounds].map((some) => some && [...some].join(", "));
    if (from === undefined || Math.max(from.length, to?.length ?? 0) > LONGEST_CONSTRAINT) continue;
    if (isTurnOver()) yield;
    const change = constraintChange(from || undefined, to || undefined, subject === ENGINE ? "module" : "provider");
    const kind = subject === ENGINE ? "engine-constraint-changed" : "provider-constraint-changed";
    const own = findings.get(name);
    if (change?.effect === "breaking" && own?.effect !== "breaking") {
      const details = ["With the submodules that it calls, it excludes versions that were allowed."];
      findings.set(name, { ...change, kind, name, details });
    } else if ((!change || change.effect === "safe") && own?.kind === kind && own.effect === "breaking") {
      findings.set(name, { ...own, effect: "safe", details: ["A submodule that it calls required that already."] });
    }
  }
  return [...findings.values()];
}
