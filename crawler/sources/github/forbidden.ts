import { quoted } from "../../../registry/domain/errors.ts";
import { describeUrl, SourceError } from "../errors.ts";
import { jsonIn } from "../exchange.ts";

// GitHub answers 403 for several unrelated reasons, which only the answer's text tells apart.

export function isLimit({ headers }: Response, text: string): boolean {
  if (headers.has("retry-after") || headers.get("x-ratelimit-remaining") === "0") return true;
  return /rate limit|abuse detection/i.test(text);
}

/** GitHub's staff have closed the repository. Only a takedown by law answers 451. */
export function isBlocked(text: string): boolean {
  return /repository access blocked|repository\b.{0,150}\b(is|has been) disabled/i.test(text);
}

function messageIn(text: string): string | undefined {
  const { message } = (jsonIn(text) ?? {}) as { message?: unknown };
  return typeof message === "string" ? message.replace(/^Although [^,]*, /, "") : undefined;
}

/** Any other 403, as from an organisation's IP allow list, single sign-on or rules for tokens. */
export class Forbidden extends SourceError {
  constructor(url: string, text: string) {
    const message = messageIn(text);
    super("refused", `${describeUrl(url)} answered 403${message ? `: ${quoted(message)}` : ""}.`);
  }
}
