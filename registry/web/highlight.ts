import { type Token, tokenAt } from "../domain/hcl/tokens.ts";

const LONGEST_HIGHLIGHTED = 64_000;
const KEYWORDS = /^(true|false|null|for|in|if|var|local|each|count|module|data|string|number|bool|any)$/;

export const escapeHtml = (text: string): string => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

export const isHcl = (language: string): boolean =>
  /^(hcl2?|terraform|tf|tofu|opentofu|hcl-terraform|tfvars|json)$/i.test(language);

function roleOf(source: string, { kind, start, end }: Token, startsLine: boolean): string | undefined {
  if (kind === "comment" || kind === "number") return kind;
  if (kind === "string" || kind === "heredoc") return "string";
  if (kind !== "name") return undefined;
  const after = source.slice(end, end + 80);
  if (/^ *=(?![=>])/.test(after)) return "attribute";
  if (after.startsWith("(")) return "call";
  const isBlock = startsLine && /^ *["{]/.test(after);
  return isBlock || (source[start - 1] !== "." && KEYWORDS.test(source.slice(start, end))) ? "keyword" : undefined;
}

/** HCL as HTML. It need not be valid: examples in docs often are not. */
export function highlightHcl(source: string): string {
  if (source.length > LONGEST_HIGHLIGHTED) return escapeHtml(source);
  let html = "";
  for (let at = 0, startsLine = true; at < source.length; ) {
    const token = tokenAt(source, at);
    const [role, text] = [roleOf(source, token, startsLine), escapeHtml(source.slice(token.start, token.end))];
    html += source.slice(at, token.start) + (role ? `<span class="hl-${role}">${text}</span>` : text);
    [at, startsLine] = [token.end, token.kind === "newline"];
  }
  return html;
}
