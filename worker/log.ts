import { printable } from "../registry/domain/printable.ts";
import type { Log, LogFields } from "../registry/ports/runtime.ts";

/** Workers Logs indexes the fields of a JSON line, and `wrangler tail` shows it on a terminal. */
function lineOf(level: string, msg: string, fields?: LogFields): string {
  return printable(JSON.stringify({ level, msg, ...fields }));
}

export const log: Log = {
  info: (msg, fields) => console.log(lineOf("INFO", msg, fields)),
  warn: (msg, fields) => console.warn(lineOf("WARN", msg, fields)),
  error: (msg, fields) => console.error(lineOf("ERROR", msg, fields)),
};
