import { type Context, Hono } from "hono";
import type * as z from "zod";
import { RateLimitError } from "../auth/rate-limit.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { decodeText, encodeText } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { describeFlaws, flawsOf } from "../domain/json-file.ts";
import { KIB, LIMITS } from "../domain/limits.ts";
import { parseRepositoryName } from "../domain/repository.ts";
import type { AppContext } from "../http/app-context.ts";
import { errorResponse, publicError } from "../http/errors.ts";
import { moduleParam, providerParam } from "../http/params.ts";
import { readBody } from "../http/request-body.ts";
import { type NamedScope, parseScope } from "../keys/key-scope.ts";
import type { KeyReport } from "../keys/register-key.ts";
import { keysIn } from "../status/list-keys.ts";
import { packageStatus } from "../status/package-status.ts";
import { type KeySubmission, submitKey, submitKeyDecision } from "./manage-keys.ts";
import { requesterOf } from "./requester.ts";
import * as schemas from "./schemas.ts";
import { HOW_TO_TURN_ON, type SelfService } from "./self-service.ts";
import { sessionOf } from "./session-cookie.ts";
import { type Crawled, submissionsOf, submitCrawl, submitRepository } from "./submit-repository.ts";

/** Stated in docs/limits.md. A key grows a little inside JSON or a form. */
export const REQUEST_LIMITS = { small: 16 * KIB, withKey: LIMITS.keyBytes + 256 * KIB } as const;

export const KEY_STATUS = { registered: 200, checked: 200, unconfirmed: 409, refused: 422 } as const;
export const KEY_PATHS = ["/namespaces/:namespace/keys", "/providers/:namespace/:name/keys"];
export const DECISIONS = { retire: "retired", revoke: "revoked" } as const;

const HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

function valid<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const flaws = describeFlaws(flawsOf(result.error)).slice(0, 500);
  throw new RegistryError("invalid-input", `${what}: ${flaws}. See /api/v1/openapi.json.`);
}

async function readJson<T>(context: Context, schema: z.ZodType<T>, limit: number = REQUEST_LIMITS.small): Promise<T> {
  const text = decodeText(await readBody(context, limit));
  let json: unknown;
  try {
    json = JSON.parse(text.trim() || "{}");
  } catch {
    // The parser's message would quote the body, which may hold a private key.
    throw new RegistryError("invalid-input", "The body is not JSON. See /api/v1/openapi.json.");
  }
  return valid(schema, json, "The body");
}

async function readKeySubmission(context: Context): Promise<Omit<KeySubmission, keyof NamedScope>> {
  const { confirm, dry_run } = valid(schemas.keyQuery, context.req.query(), "The query");
  if (!/^application\/json\b/i.test(context.req.header("content-type") ?? "")) {
    return { bytes: await readBody(context, LIMITS.keyBytes), confirm, dryRun: dry_run };
  }
  const body = await readJson(context, schemas.keyRequest, REQUEST_LIMITS.withKey);
  return { bytes: encodeText(body.key), confirm: confirm || body.confirm, dryRun: dry_run || body.dry_run };
}

const scopeParam = ({ req }: Context): NamedScope =>
  parseScope({ namespace: req.param("namespace") ?? "", provider: req.param("name") });

/** A key that was not registered also has `errors` and `code`, like every other failure. */
function keyAnswer({ accepted, keys, ...report }: KeyReport): z.infer<typeof schemas.keyAnswer> {
  const answer = { ...report, fingerprints: keys.map(({ fingerprint }) => fingerprint) };
  if (report.outcome === "unconfirmed") {
    const error = "The key verifies no release. If it is meant for future ones, send it again with confirm=true.";
    return { ...answer, errors: [error], code: "conflict" };
  }
  const errors = report.steps.filter(({ outcome }) => outcome === "failed").map(({ detail }) => detail);
  return errors.length > 0 ? { ...answer, errors, code: "invalid-file" } : answer;
}

export function retryHeader(error: RegistryError): Record<string, string> {
  return error instanceof RateLimitError ? { "retry-after": String(error.retryAfterSeconds) } : {};
}

/** Mount it at /api/v1. Without a service, keys can be read and nothing can be changed. */
export function authorApiRoutes(app: AppContext, selfService: SelfService | undefined): Hono {
  function service(): SelfService {
    if (selfService) return selfService;
    throw new RegistryError("not-found", `Submissions are off. ${HOW_TO_TURN_ON}`);
  }

  async function crawlAnswer({ address, unfinished }: Crawled): Promise<z.infer<typeof schemas.crawlAnswer>> {
    const { index, policy } = await app.catalog();
    const status = await packageStatus({ ...app.ports, index, policy }, address);
    return { address: formatAddress(address), unfinished, status };
  }

  async function crawl(context: Context, address: Address): Promise<Response> {
    const requester = await requesterOf(context, service());
    const { tag } = await readJson(context, schemas.crawlRequest);
    return context.json(await crawlAnswer(await submitCrawl(service(), requester, address, tag)), 200, HEADERS);
  }

  const routes = new Hono();
  routes.onError((thrown, context) => {
    const error = publicError(thrown, context, app.ports.log);
    return errorResponse(error, error.status === 401 ? { "www-authenticate": "Bearer" } : retryHeader(error));
  });

  routes.get("/session", async (context) => {
    const session = await sessionOf(context, service());
    if (!session) throw new RegistryError("unauthenticated", "You are not signed in. Sign in at /submit.");
    return context.json(
      { id: session.user.id, login: session.user.login, csrf_token: session.csrfToken },
      200,
      HEADERS,
    );
  });

  routes.get("/submissions", async (context) => {
    const { caller } = await requesterOf(context, service());
    return context.json({ submissions: await submissionsOf(service(), caller) }, 200, HEADERS);
  });

  routes.post("/submissions", async (context) => {
    const requester = await requesterOf(context, service());
    const { repository } = await readJson(context, schemas.submissionRequest);
    const name = parseRepositoryName(repository, service().host.serverUrl);
    const { state, ...crawled } = await submitRepository(service(), requester, name);
    return state === "pending"
      ? context.json({ state, address: formatAddress(crawled.address) }, 202, HEADERS)
      : context.json({ state, ...(await crawlAnswer(crawled)) }, 200, HEADERS);
  });

  routes.post("/providers/:namespace/:name/crawl", (context) => crawl(context, providerParam(context)));
  routes.post("/modules/:namespace/:name/:system/crawl", (context) => crawl(context, moduleParam(context)));

  for (const path of KEY_PATHS) {
    routes.get(path, async (context) => {
      const { scope, keys } = await keysIn((await app.catalog()).index, scopeParam(context), app.ports.clock.now());
      return context.json({ namespace: scope.owner, keys }, 200, HEADERS);
    });

    routes.post(path, async (context) => {
      const requester = await requesterOf(context, service());
      const submission = { ...scopeParam(context), ...(await readKeySubmission(context)) };
      const report = await submitKey(service(), requester, submission);
      return context.json(keyAnswer(report), KEY_STATUS[report.outcome], HEADERS);
    });

    for (const [verb, status] of Object.entries(DECISIONS)) {
      routes.post(`${path}/:key/${verb}`, async (context) => {
        const requester = await requesterOf(context, service());
        const { reason } = await readJson(context, schemas.decisionRequest);
        const request = { ...scopeParam(context), key: context.req.param("key") ?? "", status, reason };
        return context.json(await submitKeyDecision(service(), requester, request), 200, HEADERS);
      });
    }
  }
  return routes;
}
