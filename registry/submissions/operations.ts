import type { Operation } from "../http/operation.ts";
import * as schemas from "./schemas.ts";

const USER = ["session"] as const;
const USER_OR_JOB = ["session", "actions"] as const;

function keyOperations(scope: "Namespace" | "Provider", path: string): Operation[] {
  const decision = (verb: string, summary: string): Operation => ({
    id: `${verb}${scope}Key`,
    method: "post",
    path: `${path}/:key/${verb}`,
    summary: `${summary}. The key is named by its fingerprint or its 16-digit id`,
    credentials: USER,
    json: schemas.decisionRequest,
    answers: { 200: ["What was done.", schemas.decisionAnswer] },
  });
  return [
    {
      id: `list${scope}Keys`,
      method: "get",
      path,
      summary: "The registered keys and their states",
      answers: { 200: ["The keys.", schemas.keysAnswer] },
    },
    {
      id: `add${scope}Key`,
      method: "post",
      path,
      summary: "Check a public key against real releases, and register or update it",
      credentials: scope === "Provider" ? USER_OR_JOB : USER,
      query: schemas.keyQuery,
      json: schemas.keyRequest,
      file: "application/pgp-keys",
      answers: {
        200: ["Registered, or with dry_run only checked.", schemas.keyAnswer],
        409: ["With a report: it verifies no release, and needs `confirm`.", schemas.keyAnswer.partial()],
        422: ["With a report: it is refused, and a failed step says why.", schemas.keyAnswer.partial()],
      },
    },
    decision("retire", "Let a key sign nothing new, and keep what it signed"),
    decision("revoke", "Distrust a key, and withdraw the versions that it signed"),
  ];
}

const crawl = {
  method: "post",
  summary: "Crawl a listed package now",
  credentials: USER_OR_JOB,
  json: schemas.crawlRequest,
  answers: { 200: ["The result for each version.", schemas.crawlAnswer] },
} satisfies Partial<Operation>;

export const AUTHOR_OPERATIONS: Operation[] = [
  {
    id: "getSession",
    method: "get",
    path: "/session",
    summary: "Who is signed in",
    credentials: USER,
    answers: { 200: ["The user.", schemas.sessionAnswer] },
  },
  {
    id: "listSubmissions",
    method: "get",
    path: "/submissions",
    summary: "The caller's newest submissions",
    credentials: USER_OR_JOB,
    answers: { 200: ["Newest first.", schemas.submissionsAnswer] },
  },
  {
    id: "submitRepository",
    method: "post",
    path: "/submissions",
    summary: "Submit a provider's or a module's repository",
    credentials: USER_OR_JOB,
    json: schemas.submissionRequest,
    answers: {
      200: ["Listed and crawled, with the result for each version.", schemas.acceptedAnswer],
      202: ["Held for the operator's approval.", schemas.pendingAnswer],
    },
  },
  { ...crawl, id: "crawlProvider", path: "/providers/:namespace/:name/crawl" },
  { ...crawl, id: "crawlModule", path: "/modules/:namespace/:name/:system/crawl" },
  ...keyOperations("Namespace", "/namespaces/:namespace/keys"),
  ...keyOperations("Provider", "/providers/:namespace/:name/keys"),
];
