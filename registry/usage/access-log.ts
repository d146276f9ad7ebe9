import { TOKEN_PREFIX } from "../auth/tokens.ts";
import { clipped } from "../domain/errors.ts";
import { LIST_SEPARATOR, type Variables } from "../domain/settings.ts";
import { isoTime } from "../domain/time.ts";
import type { RequestNotes } from "../http/request-notes.ts";

export const REQUEST_ID_HEADER = "x-request-id";

/** What proxies make: UUIDs, hex, base64 and Amazon's `Root=1-…`. */
const REQUEST_ID = /^[\w.:;=+/@|-]{1,128}$/;
const [LONGEST_PATH, LONGEST_USER_AGENT] = [1000, 300];

/** This registry's tokens, GitHub's, GitLab's, HCP Terraform's, and JWTs. A package's name may have such a prefix too. */
const TOKEN = new RegExp(
  [`(?:${TOKEN_PREFIX}|gh[pousr]_|github_pat_|glpat-|glcbt-|\\.atlasv1\\.)[\\w.-]{20,}`, "eyJ[\\w.-]{20,}"].join("|"),
  "g",
);
const SECRET_VARIABLE = /TOKEN|SECRET|PASSWORD/i;
/** A shorter value, such as "true", would match ordinary text. */
const SHORTEST_SECRET = 8;
const REDACTED = "[redacted]";

const ESCAPE = /%(?:25)*([2-7][0-9a-f])/gi;

export interface AccessLine {
  time: string;
  level: "INFO";
  msg: "request";
  request_id: string;
  method: string;
  path: string;
  status: number;
  duration_ms: number;
  bytes?: number;
  /** Set if the connection closed before the answer was complete. */
  aborted?: true;
  caller?: string;
  user_agent?: string;
}

export interface LoggedRequest {
  method: string;
  /** As it was sent, with or without an origin. */
  url: string;
  requestId?: string;
  userAgent?: string;
}

export interface Outcome {
  status: number;
  contentLength?: string | number | null;
  isAborted?: boolean;
}

export interface OpenEntry {
  id: string;
  /** For the app, which adds the caller. */
  notes: RequestNotes;
  /** Writes the line. */
  end(outcome: Outcome): void;
}

function bytesOf(method: string, { status, contentLength, isAborted }: Outcome): number | undefined {
  if (method === "HEAD" || status === 204 || status === 304) return 0;
  return isAborted || !/^\d+$/.test(String(contentLength)) ? undefined : Number(contentLength);
}

/** A variable named `…_TOKENS` is a list of HOST=TOKEN, and a git host's token may be USER:PASSWORD. */
function secretsIn(name: string, value: string): string[] {
  const listed = /_TOKENS$/i.test(name) ? value.split(LIST_SEPARATOR).map((pair) => pair.replace(/^[^=]*=/, "")) : [];
  const tokens = /_TOKEN$/i.test(name) ? [value] : listed;
  return [value, ...listed, ...tokens.map((token) => token.replace(/^[^:]*:/, ""))];
}

/** One line for each request. It is given no header but the two that it shows, and takes secrets out of those. */
export class AccessLog {
  readonly #secrets: string[];

  /** `write` must return at once. The secrets among `variables`, such as the admin token, have no form to be known by. */
  constructor(
    private readonly write: (line: AccessLine) => void,
    variables: Variables,
  ) {
    this.#secrets = Object.entries(variables)
      .flatMap(([name, value = ""]) => (SECRET_VARIABLE.test(name) ? secretsIn(name, value.trim()) : []))
      .filter(({ length }) => length >= SHORTEST_SECRET)
      .sort((a, b) => b.length - a.length);
  }

  begin({ method, url, requestId = "", userAgent }: LoggedRequest): OpenEntry {
    const [time, start] = [Date.now(), performance.now()];
    const isKept = REQUEST_ID.test(requestId) && this.#withoutSecrets(requestId) === requestId;
    const id = isKept ? requestId : crypto.randomUUID();
    // Secrets go first, since one may hold a `?`. A query that was escaped by mistake is still a query.
    const target = this.#withoutSecrets(url).replace(/^[a-z][\w+.-]*:\/\/[^/?#]*|(?:[?#]|%(?:25)*3f).*/gis, "");
    const path = clipped(target, LONGEST_PATH) || "/";
    const notes: RequestNotes = { logged: { id, path } };
    const end = (outcome: Outcome): void =>
      this.write({
        time: isoTime(time),
        level: "INFO",
        msg: "request",
        request_id: id,
        method,
        path,
        status: outcome.status,
        duration_ms: Math.round((performance.now() - start) * 100) / 100,
        bytes: bytesOf(method, outcome),
        aborted: outcome.isAborted || undefined,
        caller: notes.caller,
        user_agent: userAgent && clipped(this.#withoutSecrets(userAgent), LONGEST_USER_AGENT),
      });
    return { id, notes, end };
  }

  #redacted(text: string): string {
    return this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text).replace(TOKEN, REDACTED);
  }

  /** Text keeps its escapes unless they hide a secret. */
  #withoutSecrets(text: string): string {
    if (!text.includes("%")) return this.#redacted(text);
    const plain = text.replace(ESCAPE, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
    const redacted = this.#redacted(plain);
    return this.#redacted(redacted === plain ? text : redacted);
  }
}
