import { type Context, Hono } from "hono";
import type * as z from "zod";
import type { Address } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { describeFlaws, flawsOf, parseJson } from "../domain/json-file.ts";
import { describeBytes, KIB } from "../domain/limits.ts";
import { KEPT_ROOT } from "../domain/package-file.ts";
import { type Publication, providerUploadSchema, sha256Text, sourceUrl, UPLOAD_LIMITS } from "../domain/publication.ts";
import { parseVersion, withoutV } from "../domain/version.ts";
import { moduleParam, providerParam } from "../http/params.ts";
import { readBody, streamBody } from "../http/request-body.ts";
import type { Uploads } from "../ports/uploads.ts";
import type { PublishPorts, PublishRequest } from "./record-version.ts";
import { UploadedParts } from "./uploaded-parts.ts";

/** Throws unless the caller may publish there. A private namespace has ports of its own. */
export type AuthorizePublisher = (
  request: Request,
  address: Address,
) => Promise<{ actor: string; ports: PublishPorts }>;

const LARGEST_FILE_LIST = 64 * KIB;
const STATUS_OF = { published: 201, unchanged: 200, refused: 422, incomplete: 422 } as const;

function valid<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new RegistryError("invalid-input", `${what}: ${describeFlaws(flawsOf(result.error))}. See docs/publishing.md.`);
}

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
function respond(context: Context, { isPrivate = false }: PublishPorts, result: Publication): Response {
  const publication = { ...result, private: isPrivate };
  const { outcome, steps } = publication;
  const errors = steps.filter((step) => step.outcome === "failed").map(({ detail }) => detail);
  if (outcome === "incomplete") errors.push('Upload the parts in "missing", and send this request again.');
  const body = errors.length > 0 ? { ...publication, errors, code: "invalid-file" } : publication;
  return context.json(body, STATUS_OF[outcome], { "cache-control": "no-store" });
}

export function publishRoutes(authorize: AuthorizePublisher, uploads: Uploads): Hono {
  async function begin<A extends Address>({ req }: Context, address: A): Promise<[PublishPorts, PublishRequest<A>]> {
    const { actor, ports } = await authorize(req.raw, address);
    const source = valid(sourceUrl.optional(), req.query("source"), "source");
    return [ports, { address, version: parseVersion(req.param("version") ?? ""), actor, source }];
  }

  return new Hono()
    .put("/modules/:namespace/:name/:system/:version", async (context) => {
      const [ports, request] = await begin(context, moduleParam(context));
      const root = context.req.query("root") || undefined;
      if (root !== undefined && (root.length > UPLOAD_LIMITS.pathLength || !KEPT_ROOT.test(root))) {
        throw new RegistryError(
          "invalid-input",
          'The module\'s path may hold letters, digits, "_", and inner "-" and ".". Rename its folders.',
        );
      }
      const { publishModule } = await import("./publish-module.ts");
      return respond(context, ports, await publishModule(ports, request, bodyOf(context), root));
    })
    .put("/providers/:namespace/:name/:version", async (context) => {
      const [ports, request] = await begin(context, providerParam(context));
      const upload = valid(providerUploadSchema, parseJson(await readBody(context, LARGEST_FILE_LIST)), "The body");
      const parts = new UploadedParts(uploads, ports.hasher, request.address);
      const { publishProvider } = await import("./publish-provider.ts");
      const spelling = withoutV(context.req.param("version").trim());
      return respond(context, ports, await publishProvider(ports, request, parts, upload, spelling));
    })
    .put("/providers/:namespace/:name/parts/:sha256", async (context) => {
      const address = providerParam(context);
      const { ports } = await authorize(context.req.raw, address);
      const sha256 = valid(sha256Text, context.req.param("sha256"), "The part's name");
      const length = context.req.header("content-length") ?? "";
      if (!/^\d+$/.test(length)) throw new RegistryError("invalid-input", "A part needs a Content-Length header.");
      await new UploadedParts(uploads, ports.hasher, address).receive(sha256, bodyOf(context), Number(length));
      return context.body(null, 204, { "cache-control": "no-store" });
    });
}
