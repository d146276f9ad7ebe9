// An argument is a list item that starts with a name: as code, or in bold before its type, as tfplugindocs once wrote it.
// The renderer finds it in HTML. Search finds it in Markdown, since rendering every page would take too long.

export const LONGEST_NAME = 1000;

/** Its groups are the name as code and the name in bold. `member/members` goes by its first name. */
const named = (code: [string, string], bold: [string, string]): string =>
  String.raw`${code[0]}([\w.-]{1,${LONGEST_NAME}})(?:/[\w/]+| )?${code[1]}|` +
  String.raw`${bold[0]}(\w{1,${LONGEST_NAME}})${bold[1]}(?= [(-])`;

/** In sanitized HTML. Its first groups are the tags before the name, and the name with its own tags. */
export const RENDERED_ARGUMENT = new RegExp(
  String.raw`<li>(\n?(?:<p>)?(?:<a id="[^"]*"></a> ?|<(?:a|strong|em|s)\b[^>]*>){0,4})` +
    `(${named(["<code>", "</code>"], ["<strong>", "</strong>"])})`,
  "g",
);

const WRITTEN_ARGUMENT = new RegExp(
  String.raw`^[ \t]*(?:[-*+]|\d{1,9}\.)[ \t]+(?:<a (?:id|name)="[^"\n]*"></a> ?|\[|\*\*|~~|_){0,4}` +
    `(?:${named(["`", "`"], [String.raw`\*\*`, String.raw`\*\*`])})`,
);

/** Each argument's name as its anchor has it, and the index of its line. */
export function* argumentsIn(lines: string[]): Generator<{ name: string; line: number }> {
  let isCode = false;
  for (const [line, text] of lines.entries()) {
    if (/^\s*(```|~~~)[^`]*$/.test(text)) isCode = !isCode;
    const [, code, bold] = (!isCode && WRITTEN_ARGUMENT.exec(text)) || [];
    const name = (code ?? bold)?.toLowerCase();
    if (name) yield { name, line };
  }
}
