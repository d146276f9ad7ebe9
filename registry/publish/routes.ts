import type { Context } from "hono";
import * as z from "zod";
import type { Partitions } from "../auth/partitions.ts";
import type { Address } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { describeBytes, KIB } from "../domain/limits.ts";
import { KEPT_ROOT } from "../domain/package-schema.ts";
import {
  consentSchema,
  holdingsSchema,
  type Publication,
  providerUploadSchema,
  publicationSchema,
  sha256Text,
  UPLOAD_LIMITS,
  uploadQuerySchema,
} from "../domain/publication.ts";
import { withoutV } from "../domain/version.ts";
import { addressParam, param } from "../http/params.ts";
import { readJson, readQuery, streamBody, validInput } from "../http/request-body.ts";
import type { Call, Handler, Operation, Route } from "../http/route.ts";
import { API_PATH, PACKAGE_PARAMS, principalOf, route } from "../http/route.ts";
import type { Ports } from "../ports/ports.ts";
import type { Uploads } from "../ports/uploads.ts";
import { beginUpload, type Uploader } from "./begin-upload.ts";
import type { WouldHide } from "./first-upload.ts";
import { type PublishRequest, refusedPublication } from "./record-version.ts";
import { UploadedParts } from "./uploaded-parts.ts";

const LARGEST_FILE_LIST = 64 * KIB;
const STATUS_OF = { published: 201, unchanged: 200, refused: 422, incomplete: 422 } as const;

const ANSWERS: Operation["answers"] = {
  200: ["The version was there already, with this content. Other content gets 409.", publicationSchema],
  201: ["The version is new, or was repaired. It is listed unless it is `pending`.", publicationSchema],
  422: ["It was refused, or parts are missing. Nothing is listed.", publicationSchema],
};

function bodyOf(context: Context): ReadableStream<Uint8Array> {
  if (Number(context.req.header("content-length")) > UPLOAD_LIMITS.requestBytes) {
    const limit = describeBytes(UPLOAD_LIMITS.requestBytes);
    throw new RegistryError(
      "too-large",
      `The request is over the limit of ${limit}. Make a module smaller, or send a zip in parts.`,
    );
  }
  return streamBody(context);
}

/** A failure also has `errors`, like every other. */
function respond(context: Context, { isPrivate = false }: Ports, result: Publication): Response {
  const publication = { ...result, private: isPrivate };
  const { outcome, steps } = publication;
  const errors = steps.filter((step) => step.outcome === "failed").map(({ detail }) => detail);
  if (outcome === "incomplete") errors.push('Upload the parts in "missing", and send this request again.');
  const body = errors.length > 0 ? { ...publication, errors, code: "invalid-file" } : publication;
  return context.json(body, STATUS_OF[outcome]);
}

export function publishRoutes(uploads: Uploads, partitions: Partitions, wouldHide: WouldHide): Route[] {
  const uploaderOf = (call: Call): Uploader => ({
    principal: principalOf(call),
    partition: call.partition,
    partitions,
    wouldHide,
  });

  const begin = <A extends Address>(context: Context, call: Call, address: A): Promise<[Ports, PublishRequest<A>]> =>
    beginUpload(uploaderOf(call), address, param(context, "version"), readQuery(context, uploadQuerySchema));

  const holdingsRoute = (target: Address["kind"], id: string): Route =>
    route(
      `GET ${API_PATH}/${target}s/${PACKAGE_PARAMS[target]}/holdings`,
      {
        target,
        permission: "publish",
        api: {
          id,
          summary: "The versions that a package has, for a publisher who brings many",
          query: consentSchema,
          answers: { 200: ["A package that could take no upload gets 409.", holdingsSchema] },
        },
      },
      async (context, call) => {
        const { holdingsOf } = await import("./holdings.ts");
        const consent = readQuery(context, consentSchema);
        const holdings = await holdingsOf(uploaderOf(call), addressParam(context, target), consent);
        return context.json(holdings, 200, { "cache-control": "no-store" });
      },
    );

  const publishRoute = (target: Address["kind"], path: string, api: Operation, handle: Handler): Route =>
    route(
      `PUT ${API_PATH}/${target}s/${PACKAGE_PARAMS[target]}${path}`,
      { target, permission: "publish", api },
      handle,
    );

  return [
    holdingsRoute("module", "getModuleHoldings"),
    holdingsRoute("provider", "getProviderHoldings"),
    publishRoute(
      "module",
      "/:version",
      {
        id: "publishModule",
        summary: "Publish a module's tar.gz",
        query: uploadQuerySchema.extend({
          root: z.string().optional().describe("The module's folder, if it is not the top one."),
        }),
        file: "application/gzip",
        answers: ANSWERS,
      },
      async (context, call) => {
        const [ports, request] = await begin(context, call, addressParam(context, "module"));
        const root = context.req.query("root") || undefined;
        if (root !== undefined && (root.length > UPLOAD_LIMITS.pathLength || !KEPT_ROOT.test(root))) {
          throw new RegistryError(
            "invalid-input",
            'The module\'s path may hold letters, digits, "_", and inner "-" and ".". Rename its folders.',
          );
        }
        const { publishModule } = await import("./publish-module.ts");
        const publication = await publishModule(ports, request, bodyOf(context), root).catch(refusedPublication);
        return respond(context, ports, publication);
      },
    ),
    publishRoute(
      "provider",
      "/:version",
      {
        id: "publishProvider",
        summary: "Publish a provider's release from its uploaded parts",
        query: uploadQuerySchema,
        json: providerUploadSchema,
        answers: ANSWERS,
      },
      async (context, call) => {
        const [ports, request] = await begin(context, call, addressParam(context, "provider"));
        const upload = await readJson(context, providerUploadSchema, LARGEST_FILE_LIST);
        const parts = new UploadedParts(uploads, ports.hasher, request.address);
        const { publishProvider } = await import("./publish-provider.ts");
        const spelling = withoutV(param(context, "version").trim());
        return respond(context, ports, await publishProvider(ports, request, parts, upload, spelling));
      },
    ),
    publishRoute(
      "provider",
      "/:version/docs",
      {
        id: "publishProviderDocs",
        summary: "Add docs to an uploaded version, as a tar.gz with README.md and docs/ or website/docs/",
        file: "application/gzip",
        answers: {
          200: ["The version has these docs already. Other docs get 409.", publicationSchema],
          201: ["They are stored.", publicationSchema],
        },
      },
      async (context, call) => {
        const [ports, request] = await begin(context, call, addressParam(context, "provider"));
        const { publishDocs } = await import("./publish-docs.ts");
        return respond(context, ports, await publishDocs(call.partition, request, bodyOf(context)));
      },
    ),
    publishRoute(
      "provider",
      "/parts/:sha256",
      {
        id: "uploadProviderPart",
        summary: "Upload one file of a release, or a part of one",
        file: "application/octet-stream",
        answers: { 204: ["It is kept for a day."] },
      },
      async (context, { partition }) => {
        const sha256 = validInput(sha256Text, context.req.param("sha256"), "name for a part");
        const length = context.req.header("content-length") ?? "";
        if (!/^\d+$/.test(length)) throw new RegistryError("invalid-input", "A part needs a Content-Length header.");
        const parts = new UploadedParts(uploads, partition.ports.hasher, addressParam(context, "provider"));
        await parts.receive(sha256, bodyOf(context), Number(length));
        return context.body(null, 204);
      },
    ),
  ];
}
