import type { IncomingMessage, ServerResponse } from "node:http";
import { SECOND } from "../../registry/domain/time.ts";
import type { RequestNotes } from "../../registry/http/request-notes.ts";
import type { RegistrySettings } from "../../registry/settings.ts";
import { AccessLog, REQUEST_ID_HEADER } from "../../registry/usage/access-log.ts";
import { STANDARD_OUTPUT } from "../../registry/usage/settings.ts";
import { output, printed } from "../output.ts";
import { openLogFile } from "./log-file.ts";
import { type LogDestination, LogWriter } from "./log-writer.ts";

/** As nginx logs a client that left before its answer began. */
const CLIENT_LEFT = 499;

export interface AccessLogging extends AsyncDisposable {
  /** Gives the answer its id, and logs it when it ends. */
  follow(request: IncomingMessage, response: ServerResponse): RequestNotes;
}

const STDOUT: LogDestination = {
  write: (bytes) => output.forward(bytes).then(() => bytes.length),
  async close() {
    // A write that nobody reads cannot be cancelled, and would keep the process from ending.
    if (process.stdout.writableLength > 0) setTimeout(() => process.exit(), 2 * SECOND).unref();
  },
};

/** Undefined while the access log is off. */
export async function openAccessLog({ accessLog, variables }: RegistrySettings): Promise<AccessLogging | undefined> {
  if (!accessLog) return undefined;
  const writer = new LogWriter(accessLog === STANDARD_OUTPUT ? STDOUT : await openLogFile(accessLog), output);
  const log = new AccessLog((line) => writer.add(printed(JSON.stringify(line))), variables);
  return {
    follow({ method = "", url = "", headers }, response) {
      const requestId = headers[REQUEST_ID_HEADER] as string | undefined;
      const { id, notes, end } = log.begin({ method, url, requestId, userAgent: headers["user-agent"] });
      response.setHeader(REQUEST_ID_HEADER, id);
      response.once("close", () =>
        end({
          status: response.headersSent ? response.statusCode : CLIENT_LEFT,
          contentLength: response.getHeader("content-length") as string | number | undefined,
          isAborted: !response.writableFinished,
        }),
      );
      return notes;
    },
    [Symbol.asyncDispose]: () => writer[Symbol.asyncDispose](),
  };
}
