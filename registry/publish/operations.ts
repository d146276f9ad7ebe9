import * as z from "zod";
import { providerUploadSchema, publicationSchema, sourceUrl } from "../domain/publication.ts";
import type { Operation } from "../http/operation.ts";

const put = { method: "put", credentials: ["token", "actions"] } satisfies Partial<Operation>;
const query = z.object({ source: sourceUrl.optional().describe("Where people find the code.") });
const answers: Operation["answers"] = {
  200: ["The version was there already, with this content. Other content gets 409.", publicationSchema],
  201: ["The version is listed.", publicationSchema],
  422: ["It was refused, or parts are missing. Nothing is listed.", publicationSchema],
};

export const PUBLISH_OPERATIONS: Operation[] = [
  {
    ...put,
    id: "publishModule",
    path: "/modules/:namespace/:name/:system/:version",
    summary: "Publish a module's tar.gz",
    query: query.extend({ root: z.string().optional().describe("The module's folder, if it is not the top one.") }),
    file: "application/gzip",
    answers,
  },
  {
    ...put,
    id: "publishProvider",
    path: "/providers/:namespace/:name/:version",
    summary: "Publish a provider's release from its uploaded parts",
    query,
    json: providerUploadSchema,
    answers,
  },
  {
    ...put,
    id: "uploadProviderPart",
    path: "/providers/:namespace/:name/parts/:sha256",
    summary: "Upload one file of a release, or a part of one",
    file: "application/octet-stream",
    answers: { 204: ["It is held for a day."] },
  },
];
