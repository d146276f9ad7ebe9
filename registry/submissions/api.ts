import type { Context } from "hono";
import type * as z from "zod";
import { type Address, formatAddress } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { KIB, LIMITS } from "../domain/limits.ts";
import { parseRepositoryName } from "../domain/repository.ts";
import { addressParam, param } from "../http/params.ts";
import { readBody, readJson, readQuery } from "../http/request-body.ts";
import type { RequestLine } from "../http/route.ts";
import { API_PATH, type Declaration, type Operation, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import { type NamedScope, parseScope } from "../keys/key-scope.ts";
import type { KeyReport } from "../keys/register-key.ts";
import type { Partition } from "../ports/partition.ts";
import { keysIn } from "../status/list-keys.ts";
import { statusIn } from "../status/routes.ts";
import { type Author, authorOf } from "./author.ts";
import { type KeyService, type KeySubmission, submitKey, submitKeyDecision } from "./manage-keys.ts";
import { submissionsOf } from "./own-submissions.ts";
import * as schemas from "./schemas.ts";
import { HOW_TO_TURN_ON } from "./settings.ts";
import { type Crawled, submitCrawl, submitRepository } from "./submit-repository.ts";

/** Stated in docs/reference/limits.md. A key grows a little inside JSON or a form. */
export const BODY_WITH_KEY = LIMITS.keyBytes + 256 * KIB;
export const KEY_STATUS = { registered: 200, checked: 200, unconfirmed: 409, refused: 422, inconclusive: 502 } as const;
export const KEY_NOT_CHECKED =
  "The key could not be checked, since the code host did not answer for every release. Nothing was stored. Try again later.";
export const DECISIONS = { retire: "retired", revoke: "revoked" } as const;

const DECISION_SUMMARIES = {
  retire: "Let a key sign nothing new, and keep what it signed",
  revoke: "Distrust a key wherever the caller may, and withdraw the versions that it signed",
};

/** Declares a route for authors. Without a service, it says how to turn submissions on. */
type AuthorApiRoute = (
  request: RequestLine,
  target: Declaration["target"],
  api: Operation,
  handle: (context: Context, service: KeyService, author: Author, partition: Partition) => Promise<Response>,
) => Route;

async function readKeySubmission(context: Context): Promise<Omit<KeySubmission, keyof NamedScope>> {
  const { confirm, dry_run } = readQuery(context, schemas.keyQuery);
  if (!/^application\/json\b/i.test(context.req.header("content-type") ?? "")) {
    return { bytes: await readBody(context, LIMITS.keyBytes), confirm, dryRun: dry_run };
  }
  const body = await readJson(context, schemas.keyRequest, BODY_WITH_KEY);
  return { bytes: encodeText(body.key), confirm: confirm || body.confirm, dryRun: dry_run || body.dry_run };
}

const scopeParam = (context: Context): NamedScope =>
  parseScope({ namespace: param(context, "namespace"), provider: context.req.param("name") });

/** A key that was not registered also has `errors` and `code`, like every other failure. */
function keyAnswer({ keys, revokes, ...report }: KeyReport): z.infer<typeof schemas.keyAnswer> {
  const answer = { ...report, fingerprints: keys.map(({ fingerprint }) => fingerprint) };
  if (report.outcome === "unconfirmed") {
    const error = "The key verifies no release. If it is meant for future ones, send it again with confirm=true.";
    return { ...answer, errors: [error], code: "conflict" };
  }
  if (report.outcome === "inconclusive") return { ...answer, errors: [KEY_NOT_CHECKED], code: "upstream-unavailable" };
  const errors = report.steps.filter(({ outcome }) => outcome === "failed").map(({ detail }) => detail);
  return errors.length > 0 ? { ...answer, errors, code: "invalid-file" } : answer;
}

async function crawlAnswer(
  partition: Partition,
  { address, unfinished }: Crawled,
): Promise<z.infer<typeof schemas.crawlAnswer>> {
  return { address: formatAddress(address), unfinished, status: await statusIn(partition, address) };
}

function keyRoutes(target: "namespace" | "provider", authorRoute: AuthorApiRoute): Route[] {
  const [noun, path] =
    target === "namespace"
      ? ["Namespace", `${API_PATH}/namespaces/:namespace/keys`]
      : ["Provider", `${API_PATH}/providers/${PACKAGE_PARAMS.provider}/keys`];
  const list: Operation = {
    id: `list${noun}Keys`,
    summary: "The registered keys and their states",
    answers: { 200: ["The keys.", schemas.keysAnswer] },
  };
  const add: Operation = {
    id: `add${noun}Key`,
    summary: "Check a public key against real releases, and register or update it",
    credentials: target === "namespace" ? ["session"] : undefined,
    query: schemas.keyQuery,
    json: schemas.keyRequest,
    file: "application/pgp-keys",
    answers: {
      200: ["Registered, or with dry_run only checked.", schemas.keyAnswer],
      409: ["With a report: it verifies no release, and needs `confirm`.", schemas.keyAnswer.partial()],
      422: ["With a report: it is refused, and a failed step says why.", schemas.keyAnswer.partial()],
      502: ["It could not be checked, since a code host failed. Nothing is stored.", schemas.keyAnswer.partial()],
    },
  };
  const decision = (verb: keyof typeof DECISIONS): Route =>
    authorRoute(
      `POST ${path}/:key/${verb}`,
      target,
      {
        id: `${verb}${noun}Key`,
        summary: `${DECISION_SUMMARIES[verb]}. The key is named by its fingerprint or its 16-digit id`,
        credentials: ["session"],
        query: schemas.decisionQuery,
        json: schemas.decisionRequest,
        answers: { 200: ["What was done, or with dry_run would be.", schemas.decisionAnswer] },
      },
      async (context, service, author) => {
        const { reason, dry_run } = await readJson(context, schemas.decisionRequest);
        const dryRun = readQuery(context, schemas.decisionQuery).dry_run || dry_run;
        const request = { ...scopeParam(context), key: param(context, "key"), status: DECISIONS[verb], reason, dryRun };
        return context.json(await submitKeyDecision(service, author, request));
      },
    );

  return [
    route(
      `GET ${path}`,
      { target, permission: "read", isPartitioned: true, api: list },
      async (context, { partition }) => {
        const { scope, keys } = await keysIn(
          partition.catalog().index,
          scopeParam(context),
          partition.ports.clock.now(),
        );
        return context.json({ namespace: scope.owner, keys });
      },
    ),
    authorRoute(`POST ${path}`, target, add, async (context, service, author) => {
      const report = await submitKey(service, author, {
        ...scopeParam(context),
        ...(await readKeySubmission(context)),
      });
      return context.json(keyAnswer(report), KEY_STATUS[report.outcome]);
    }),
    decision("retire"),
    decision("revoke"),
  ];
}

/** Without a service, keys can be read and nothing can be changed. */
export function authorApiRoutes(service: KeyService | undefined): Route[] {
  const off = service ? undefined : `Submissions are off. ${HOW_TO_TURN_ON}`;
  const authorRoute: AuthorApiRoute = (request, target, api, handle) =>
    route(request, { target, permission: "author", off, api }, (context, call) =>
      handle(context, service as KeyService, authorOf(call), call.partition),
    );

  const crawlRoute = (kind: Address["kind"], id: string): Route =>
    authorRoute(
      `POST ${API_PATH}/${kind}s/${PACKAGE_PARAMS[kind]}/crawl`,
      kind,
      {
        id,
        summary: "Crawl a listed package now",
        json: schemas.crawlRequest,
        answers: { 200: ["The result for each version.", schemas.crawlAnswer] },
      },
      async (context, ports, author, partition) => {
        const [address, { tag }] = [addressParam(context, kind), await readJson(context, schemas.crawlRequest)];
        return context.json(await crawlAnswer(partition, await submitCrawl(ports, author, address, tag)));
      },
    );

  return [
    authorRoute(
      `GET ${API_PATH}/session`,
      "registry",
      {
        id: "getSession",
        summary: "Who is signed in",
        credentials: ["session"],
        answers: { 200: ["The user.", schemas.sessionAnswer] },
      },
      async (context, _, author) => {
        if (author.kind === "job")
          throw new RegistryError("unauthenticated", "A job has no session. Sign in at /login.");
        return context.json({ id: author.id, login: author.login, csrf_token: author.csrfToken });
      },
    ),
    authorRoute(
      `GET ${API_PATH}/submissions`,
      "registry",
      {
        id: "listSubmissions",
        summary: "The newest submissions by the caller, or of the caller's repositories",
        answers: { 200: ["Newest first.", schemas.submissionsAnswer] },
      },
      async (context, ports, author) => context.json({ submissions: await submissionsOf(ports, author) }),
    ),
    authorRoute(
      `POST ${API_PATH}/submissions`,
      "registry",
      {
        id: "submitRepository",
        summary: "Submit a provider's or a module's repository",
        json: schemas.submissionRequest,
        answers: {
          200: ["Listed and crawled, with the result for each version.", schemas.acceptedAnswer],
          202: ["It waits for the operator's approval.", schemas.pendingAnswer],
        },
      },
      async (context, ports, author, partition) => {
        const { repository } = await readJson(context, schemas.submissionRequest);
        const name = parseRepositoryName(repository, ports.host.serverUrl);
        const { state, ...crawled } = await submitRepository(ports, author, name);
        return state === "pending"
          ? context.json({ state, address: formatAddress(crawled.address) }, 202)
          : context.json({ state, ...(await crawlAnswer(partition, crawled)) });
      },
    ),
    crawlRoute("provider", "crawlProvider"),
    crawlRoute("module", "crawlModule"),
    ...keyRoutes("namespace", authorRoute),
    ...keyRoutes("provider", authorRoute),
  ];
}
