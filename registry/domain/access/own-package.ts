import { formatAddress, moduleAddress, nameOf, whyUnaddressable } from "../address.ts";
import { addressOfRepository } from "../repository.ts";
import { matchesAnyTarget, matchesTarget } from "./patterns.ts";
import { asciiLowerCase } from "./people.ts";

/** No subgroup or project that maps may hold it, so `a/b` and `a-b` stay apart. */
const SUBGROUP_SEPARATOR = "--";
const PLAIN_NAME = /^[a-z0-9]([a-z0-9_]|-(?=[a-z0-9_]))*$/;

/** The address of a project's package. A name that says no system maps to a module of any. */
function packageOf(namespace: string, subgroups: readonly string[], project: string): string | undefined {
  if (![...subgroups, project].every((part) => PLAIN_NAME.test(part))) return undefined;
  const conventional = addressOfRepository({ owner: namespace, name: project });
  const address = conventional ?? moduleAddress(namespace, project, "any");
  const name = address && nameOf([...subgroups, address.name].join(SUBGROUP_SEPARATOR));
  if (!address || !name || whyUnaddressable({ ...address, name })) return undefined;
  return conventional ? formatAddress({ ...address, name }) : `${address.namespace}/${name}/*`;
}

/**
 * What a project of a group may publish among `targets`. If they are all in one namespace, its package is there.
 * Otherwise its first subgroup, or else the group, names the namespace.
 */
export function ownTargets(project: string, group: string, targets: readonly string[]): string[] {
  const path = asciiLowerCase(project);
  if (!path.startsWith(`${group}/`)) return [];
  const subgroups = path.slice(group.length + 1).split("/");
  const name = subgroups.pop() ?? "";
  const [first, ...others] = new Set(targets.map((target) => target.split("/")[0]));
  const only = others.length === 0 ? nameOf(first) : undefined;
  const groupName = group.split("/").at(-1) ?? "";
  // Such a subgroup would share the namespace of the group's own projects.
  if (!only && subgroups[0] === groupName) return [];
  const own = packageOf(only ?? subgroups.shift() ?? groupName, subgroups, name);
  if (own === undefined) return [];
  if (matchesAnyTarget(targets, own)) return [own];
  if (!own.endsWith("/*")) return [];
  const withSystemOf = (target: string): string => own.slice(0, -1) + target.split("/")[2];
  return [...new Set(targets.filter((target) => matchesTarget(target, withSystemOf(target))).map(withSystemOf))];
}
