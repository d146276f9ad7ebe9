import { quoted, RegistryError } from "../domain/errors.ts";
import { SITE_PRIVATE_FOLDER } from "../ports/site.ts";

// Terraform needs a module's location in a header. nginx cannot read a header from a file, but it can
// resolve a symbolic link. So each version is a link to a file whose name spells the location: no table
// of versions in the configuration, and no reload when the export changes.

export const HEADER_LINKS = `${SITE_PRIVATE_FOLDER}/modules`;

const NAME_LENGTH = 250;
const MOST_NAMES = 4;
const MOST_SLASHES = 16;

/** A location as a relative path: `|` stands for a slash, and it is cut into names that each start with `=`. */
export function locationAsPath(location: string): string {
  const spelled = location.replace(/[^!-{}~]+/g, encodeURIComponent).replaceAll("/", "|");
  const names = spelled.match(new RegExp(`.{1,${NAME_LENGTH}}`, "g")) ?? [];
  if (names.length <= MOST_NAMES && location.split("/").length - 1 <= MOST_SLASHES) return `=${names.join("/=")}`;
  throw new RegistryError(
    "too-large",
    `The location ${quoted(location)} has over ${NAME_LENGTH * MOST_NAMES} characters or ${MOST_SLASHES} slashes. Shorten the repository's URL or --public-url.`,
  );
}

/** nginx directives that undo `locationAsPath`, from the resolved link into `$tofu_location`. */
export function locationDirectives(): string[] {
  const replaceOne = (mark: string, by: string): string =>
    `if ($tofu_location ~ "^(?<tofu_head>.*)${mark}(?<tofu_tail>.*)$") { set $tofu_location $tofu_head${by}$tofu_tail; }`;
  return [
    'set $tofu_location "";',
    'if ($realpath_root ~ "(?<tofu_tail>(/=[^/]*)+)$") { set $tofu_location $tofu_tail; }',
    ...Array<string>(MOST_NAMES).fill(replaceOne("/=", "")),
    ...Array<string>(MOST_SLASHES).fill(replaceOne("[|]", "/")),
  ];
}
