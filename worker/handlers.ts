import type { ExecutionContext, MessageBatch, ScheduledController } from "@cloudflare/workers-types";
import { messageOf, RegistryError } from "../registry/domain/errors.ts";
import { errorResponse } from "../registry/http/errors.ts";
import type { RequestNotes } from "../registry/http/request-notes.ts";
import type { WaitUntil } from "../registry/ports/runtime.ts";
import type { AccessLog } from "../registry/usage/access-log.ts";
import { accessLogOf, logged } from "./access-logging.ts";
import type { Share } from "./budget.ts";
import type { Env, Message } from "./env.ts";
import { Isolate } from "./isolate.ts";
import { log } from "./log.ts";

export interface Handlers {
  fetch(request: Request, env: Env, context: ExecutionContext): Promise<Response>;
  scheduled(controller: Pick<ScheduledController, "scheduledTime">, env: Env): Promise<void>;
  queue(batch: MessageBatch<Message>, env: Env): Promise<void>;
}

function cannotStart(error: unknown, { logged }: RequestNotes = {}): Response {
  log.error(`The registry cannot start: ${messageOf(error)}`, { request_id: logged?.id });
  const reason =
    error instanceof RegistryError ? `${error.message} Then deploy again.` : "Try again; its log has the cause.";
  return errorResponse(new RegistryError("not-ready", `The registry cannot start. ${reason}`));
}

export function createHandlers(share: Share, waitUntil: WaitUntil): Handlers {
  // Cloudflare may keep an isolate when only a variable or a secret changes. It then passes a new `env`.
  const isolates = new WeakMap<Env, Isolate>();
  const accessLogs = new WeakMap<Env, AccessLog | undefined>();
  function isolateOf(env: Env): Isolate {
    const isolate = isolates.get(env) ?? new Isolate(env, share, waitUntil);
    isolates.set(env, isolate);
    return isolate;
  }
  return {
    async fetch(request, env, context) {
      async function respond(notes: RequestNotes): Promise<Response> {
        try {
          return await isolateOf(env).fetch(request, context, notes);
        } catch (error) {
          return cannotStart(error, notes);
        }
      }
      try {
        if (!accessLogs.has(env)) accessLogs.set(env, accessLogOf(env));
      } catch (error) {
        return cannotStart(error);
      }
      const accessLog = accessLogs.get(env);
      return accessLog ? logged(accessLog, request, respond) : respond({});
    },
    scheduled: ({ scheduledTime }, env) => isolateOf(env).tick(scheduledTime),
    async queue({ messages }, env) {
      for (const { body } of messages) await isolateOf(env).run(body);
    },
  };
}
