import { type IncomingMessage, type RequestListener, type ServerResponse, STATUS_CODES } from "node:http";
import { getRequestListener, RequestError } from "@hono/node-server";
import type { Registry } from "../../registry/app.ts";
import { isDependabot } from "../../registry/catalog/documents.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { CLIENT_HEADER, matchesEtag, notModifiedHeaders } from "../../registry/http/answer.ts";
import { ERROR_HEADERS, errorBody, publicError } from "../../registry/http/errors.ts";
import type { RequestNotes } from "../../registry/http/request-notes.ts";
import type { AccessLogging } from "./access-logging.ts";

/** Hono's adapter lets through hosts that `URL` throws on, and credentials that `Request` throws on. */
function requireValidUrl({ url }: Request): void {
  if (!URL.canParse(url) || /^\w+:\/\/[^/]*@/.test(url)) throw new RequestError("Invalid URL");
}

type NotingListener = (request: IncomingMessage, response: ServerResponse, notes?: RequestNotes) => void;

const DISCARD_FOR = 5 * MINUTE;

/** A reader that stopped halfway keeps the connection paused, and the next request on it would be lost. */
function discardRest(request: IncomingMessage): void {
  request.removeAllListeners("data").resume();
  if (request.complete) return;
  const timer = setTimeout(() => request.complete || request.socket.destroy(), DISCARD_FOR).unref();
  request.once("close", () => clearTimeout(timer));
}

/**
 * Answers from the cache before a Request is even built, as an edge cache would. The rest goes to the app.
 * Whatever is thrown costs only its own request.
 */
export function requestListener(
  { router, guard, answers, downloads, partitions, adapters }: Registry,
  accessLog?: AccessLogging,
): RequestListener {
  function fail(
    thrown: unknown,
    { method = "", url = "" }: IncomingMessage,
    response: ServerResponse,
    notes?: RequestNotes,
  ): void {
    const error =
      thrown instanceof RequestError
        ? new RegistryError("invalid-input", "The request's URL or its Host header is malformed.")
        : publicError(
            thrown,
            { req: { method, path: url.replace(/^\w+:\/\/[^/]*|\?.*/g, "") } },
            partitions.public.ports.log,
            notes,
          );
    if (response.headersSent) response.destroy();
    else response.writeHead(error.status, STATUS_CODES[error.status], ERROR_HEADERS).end(errorBody(error));
  }

  const toRouter: NotingListener = (request, response, notes) => {
    const checkedFetch = (built: Request, environment: object): Response | Promise<Response> => {
      requireValidUrl(built);
      return router.fetch(built, environment, notes);
    };
    const errorHandler = (error: unknown): void => fail(error, request, response, notes);
    if (request.method !== "GET") response.once("finish", () => discardRest(request));
    // A listener for each request, since the adapter does not tell its error handler which one failed.
    getRequestListener(checkedFetch, { errorHandler })(request, response).catch(errorHandler);
  };

  const respond: NotingListener = (request, response, notes) => {
    const start = performance.now();
    const { url = "", method, headers } = request;
    const isShared = method === "GET" && guard.isAnonymous(headers.authorization, headers.cookie);
    const answer = isShared ? answers.find(url, headers["accept-encoding"], CLIENT_HEADER in headers) : undefined;
    if (!answer || isDependabot(headers["user-agent"])) return toRouter(request, response, notes);
    if (matchesEtag(headers["if-none-match"], answer.etag)) response.writeHead(304, notModifiedHeaders(answer)).end();
    else response.writeHead(200, answer.headers).end(answer.body);
    if (answer.download) downloads.add(answer.download);
    adapters.pacer?.noteProtocolRequest(start);
    router.metrics.public.record(url, response.statusCode, performance.now() - start);
  };
  return (request, response) => {
    let notes: RequestNotes | undefined;
    try {
      notes = accessLog?.follow(request, response);
      respond(request, response, notes);
    } catch (error) {
      fail(error, request, response, notes);
    }
  };
}
