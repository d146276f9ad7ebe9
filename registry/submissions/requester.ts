import type { Context } from "hono";
import { identifyActionsJob } from "../auth/actions-job.ts";
import { ANONYMOUS, type Caller, type KnownCaller } from "../auth/caller.ts";
import { requireKnown } from "../auth/permissions.ts";
import type { Requester } from "./author-ports.ts";
import type { SelfService } from "./self-service.ts";
import { requireOwnPage, sessionOf } from "./session-cookie.ts";

/** Who calls the API: a job with its OIDC token, or a browser with its session. Refuses anyone else. */
export async function requesterOf(
  context: Context,
  service: SelfService,
): Promise<Requester & { caller: KnownCaller }> {
  const { req } = context;
  const authorization = req.header("authorization");
  if (authorization !== undefined) {
    return { caller: await identifyActionsJob(service.jobs, authorization.replace(/^bearer +/i, "")) };
  }
  const session = await sessionOf(context, service);
  const isChange = req.method !== "GET" && req.method !== "HEAD";
  if (session && isChange) await requireOwnPage(context, service, session, req.header("x-csrf-token"));
  const caller: Caller = session?.user ?? ANONYMOUS;
  requireKnown(caller);
  return { caller, token: session?.token };
}
