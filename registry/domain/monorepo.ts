import { quoted, RegistryError } from "./errors.ts";
import { directorySchema, type ModuleVersion, tagPrefixSchema } from "./package-schema.ts";
import { canonicalVersion } from "./version.ts";

/** A folder of a repository as people write it. Undefined for the root. */
export function parseDirectory(text: string): string | undefined {
  const path = text
    .trim()
    .split(/[/\\]/)
    .filter((segment) => segment !== "" && segment !== ".")
    .join("/");
  if (path === "" || directorySchema.safeParse(path).success) return path || undefined;
  throw new RegistryError(
    "invalid-input",
    `${quoted(text)} cannot be a module's directory. Write its path from the repository's root, such as modules/net. Each folder's name starts with a letter or a digit, and has only those, "-", "_" and ".".`,
  );
}

/** Undefined for none. */
export function parseTagPrefix(text: string): string | undefined {
  const prefix = text.trim();
  if (prefix === "" || tagPrefixSchema.safeParse(prefix).success) return prefix || undefined;
  throw new RegistryError(
    "invalid-input",
    `No git tag starts with ${quoted(text)}. Write the text before the version, such as net- for net-v1.0.0. It is not a pattern.`,
  );
}

/**
 * The version in a tag, as the tag spells it. With the prefix `net-`, the tag `net-extra-v9.0.0` has none. After a
 * prefix it takes two numbers, or `net-2-v1.0.0` would be a pre-release of 2.0.0.
 */
export function versionInTag(tag: string, prefix = ""): string | undefined {
  const rest = tag.slice(prefix.length);
  const fits = prefix === "" || (tag.startsWith(prefix) && /^v?\d+\.\d/i.test(rest));
  return fits && canonicalVersion(rest) ? rest : undefined;
}

/** The tags that are versions, each under its name without the prefix. */
export function versionTags<T extends { name: string }>(tags: readonly T[], prefix: string | undefined): T[] {
  return tags.flatMap((tag) => {
    const name = versionInTag(tag.name, prefix);
    return name === undefined ? [] : { ...tag, name };
  });
}

export function tagOf({ tag, version }: Pick<ModuleVersion, "tag" | "version">): string {
  return tag ?? version;
}
