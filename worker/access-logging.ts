import { RegistryError } from "../registry/domain/errors.ts";
import { parseSettings } from "../registry/domain/settings.ts";
import type { RequestNotes } from "../registry/http/request-notes.ts";
import { AccessLog, REQUEST_ID_HEADER } from "../registry/usage/access-log.ts";
import { ACCESS_LOG_SETTINGS, STANDARD_OUTPUT } from "../registry/usage/settings.ts";
import { type Env, variablesIn } from "./env.ts";
import { log } from "./log.ts";

/** Undefined while it is off. It reads no other setting, so that it also logs the answers of a Worker that cannot start. */
export function accessLogOf(env: Env): AccessLog | undefined {
  const variables = variablesIn(env);
  const { accessLog } = parseSettings(ACCESS_LOG_SETTINGS, variables);
  if (accessLog === undefined) return undefined;
  if (accessLog === STANDARD_OUTPUT) return new AccessLog((line) => log.info(line.msg, { ...line }), variables);
  throw new RegistryError(
    "invalid-input",
    'A Worker writes no file: set TOFU_REGISTRY_ACCESS_LOG to "-", or remove it.',
  );
}

export async function logged(
  accessLog: AccessLog,
  { method, url, headers }: Request,
  respond: (notes: RequestNotes) => Promise<Response>,
): Promise<Response> {
  const [requestId, userAgent] = [REQUEST_ID_HEADER, "user-agent"].map((name) => headers.get(name) ?? undefined);
  const { id, notes, end } = accessLog.begin({ method, url, requestId, userAgent });
  const answer = await respond(notes);
  // The headers of a redirect, and of what was fetched, cannot be changed.
  const response = new Response(answer.body, answer);
  response.headers.set(REQUEST_ID_HEADER, id);
  end({ status: response.status, contentLength: response.headers.get("content-length") });
  return response;
}
