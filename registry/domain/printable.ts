/** Controls, line separators, halves of a surrogate pair, and whatever has no glyph, such as bidi overrides. */
const INVISIBLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]/u;
/** Persian, Indic scripts and emoji are spelled with joiners, and some Han characters and emoji with a selector. */
const JOINER = /(?<=[\p{Lo}\p{M}\p{Extended_Pictographic}\p{Emoji_Modifier}])\p{Join_Control}/u;
const SELECTOR = /(?<=[\p{Lo}\p{Extended_Pictographic}])\p{Variation_Selector}/u;
const ESCAPED = new RegExp(`(?=${INVISIBLE.source})(?!${JOINER.source}|${SELECTOR.source}).`, "gsu");

const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escapeOf(character: string): string {
  const units = character.split("").map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return SHORT_ESCAPES[character] ?? units.join("");
}

/** Text as one line that cannot steer a terminal. What is invisible is escaped as in JSON, so JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(ESCAPED, escapeOf);
}
