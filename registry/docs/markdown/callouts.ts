import type { StateBlock, StateCore } from "markdown-it";

const SIGILS: Record<string, string> = { "->": "info", "~>": "warning", "!>": "failed" };
const ALERTS: Record<string, string> = {
  note: "info",
  tip: "info",
  important: "warning",
  warning: "warning",
  caution: "failed",
};

/** Authors often leave out the space. `~> 1.2` is a version constraint. */
const SIGIL = /^([-~!]>)(?!\s*v?\d+(\.\d|\s*$))\s*(?=\S)/;
/** Stricter, since a wrapped sentence may have an arrow at the start of a line. */
const INTERRUPTING_SIGIL = /^[-~!]> ?[*_A-Z]/;

/** A block rule that only ends the paragraph before a callout, for authors who leave out the blank line. */
export function endsParagraph(state: StateBlock, line: number, _last: number, isProbe: boolean): boolean {
  const start = (state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0);
  return isProbe && INTERRUPTING_SIGIL.test(state.src.slice(start, start + 4));
}

/** The registry's `~> Note` paragraphs and GitHub's `> [!NOTE]` quotes. */
export function markCallouts({ tokens }: StateCore): void {
  for (const [at, token] of tokens.entries()) {
    const [quote, paragraph, end] = [tokens[at - 2], tokens[at - 1], tokens[at + 1]];
    if (token.type !== "inline" || paragraph?.type !== "paragraph_open" || !end) continue;
    const [marker, sigil = ""] = SIGIL.exec(token.content) ?? [];
    const alert = /^\[!(note|tip|important|warning|caution)\]/i.exec(token.content)?.[1]?.toLowerCase();
    if (marker) {
      for (const edge of [paragraph, end]) Object.assign(edge, { tag: "blockquote", hidden: false });
      paragraph.attrSet("class", `callout-${SIGILS[sigil]}`);
      token.content = token.content.slice(marker.length);
    } else if (alert && quote?.type === "blockquote_open") {
      quote.attrSet("class", `callout-${ALERTS[alert]}`);
      token.content = `**${alert.charAt(0).toUpperCase()}${alert.slice(1)}:** ${token.content.slice(alert.length + 3)}`;
    }
  }
}
