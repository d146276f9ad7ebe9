import * as z from "zod";
import type { Operation } from "../http/operation.ts";
import { filePageSchema, hashListSchema, pathListSchema, writtenSchema } from "./file-bundle.ts";
import { logQuerySchema, rejectionSchema } from "./routes.ts";

const BYTES = "application/octet-stream";
const BUNDLE = "A line of JSON that lists each file's `path`, `size` and the hash it `replaces`, then their bytes.";
const DONE: Operation["answers"] = { 204: ["Done."] };

type Details = Partial<Pick<Operation, "query" | "json" | "file" | "answers">>;

function operation(id: string, route: `${Operation["method"]} ${string}`, summary: string, more?: Details): Operation {
  const [method, path] = route.split(" ") as [Operation["method"], string];
  return { id, method, path: `/admin${path}`, summary, credentials: ["admin", "token"], answers: DONE, ...more };
}

export const ADMIN_OPERATIONS: Operation[] = [
  operation("registryStatus", "get /status", "Totals, the last sweep, and what needs attention", {
    answers: { 200: ["As `status --json` prints it.", z.looseObject({})] },
  }),
  operation("auditLog", "get /log", "Who changed what, newest first", {
    query: logQuerySchema,
    answers: { 200: ["As `log` prints them.", z.object({ events: z.array(z.looseObject({})) })] },
  }),
  operation("listTree", "get /tree", "A page of the tree's files, with their hashes", {
    query: z.object({ cursor: z.string().optional() }),
    answers: { 200: ["The last page has no cursor.", filePageSchema] },
  }),
  operation("readTree", "post /tree/read", "Read as many of these files as fill a bundle", {
    json: pathListSchema,
    answers: { 200: [BUNDLE, BYTES] },
  }),
  operation("writeTree", "post /tree/write", "Write the files of a bundle, and remove those with no size", {
    file: BYTES,
    answers: { 200: ["The files that were not written, and why.", writtenSchema] },
  }),
  operation("keptFileSizes", "post /files/sizes", "Which kept files the registry holds", {
    json: hashListSchema,
    answers: { 200: ["Each one's size, or null.", z.array(z.number().nullable())] },
  }),
  operation("readKeptFile", "get /files/:sha256", "Read a kept file", { answers: { 200: ["The file.", BYTES] } }),
  operation("keepFile", "put /files/:sha256", "Store a kept file", { file: BYTES }),
  operation("keepPart", "put /parts/:sha256", "Upload a part of a large kept file", { file: BYTES }),
  operation("joinParts", "post /files/:sha256/join", "Store a kept file from its parts", { json: hashListSchema }),
  operation("waitingSubmissions", "get /submissions", "The submissions that wait for approval, oldest first", {
    answers: { 200: ["As `submissions list` prints them.", z.object({ submissions: z.array(z.looseObject({})) })] },
  }),
  operation("approveSubmission", "post /submissions/:id/approve", "List a submitted repository, and crawl it"),
  operation("rejectSubmission", "post /submissions/:id/reject", "Turn a submission down", { json: rejectionSchema }),
];
