import { type Context, Hono } from "hono";
import PQueue from "p-queue";
import * as z from "zod";
import { validInput } from "../auth/access-ports.ts";
import { RegistryError } from "../domain/errors.ts";
import { parseJson } from "../domain/json-file.ts";
import { MIB } from "../domain/limits.ts";
import { isoTime } from "../domain/time.ts";
import type { AppContext } from "../http/app-context.ts";
import { blobResponse } from "../http/files.ts";
import { readBody, streamBody } from "../http/request-body.ts";
import type { Gatekeeper } from "../ports/access.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { TreeFiles } from "../ports/tree-files.ts";
import { registryStatus } from "../status/registry-status.ts";
import type { SelfService } from "../submissions/self-service.ts";
import { submissionView } from "../submissions/submission-view.ts";
import {
  ADMIN_PATH,
  type BundledFile,
  hashListSchema,
  LARGEST_BUNDLE,
  packBundle,
  pathListSchema,
  unpackBundle,
} from "./file-bundle.ts";
import { AT_ONCE, copyEvents, fillBundle, joinedBlobs, keepVerified, replaceFiles } from "./receive-files.ts";

const MOST_LISTED = 1000;

export const logQuerySchema = z.object({
  subject: z.string().toLowerCase().optional(),
  before: z.coerce.number().int().positive().optional(),
  limit: z.coerce.number().int().min(1).max(MOST_LISTED).default(50),
});
export const rejectionSchema = z.object({ reason: z.string().trim().min(1).max(500) });

export interface AdminContext extends Pick<Gatekeeper, "requireAdmin"> {
  files: TreeFiles;
  /** Brings the index up to date with files that were just replaced. */
  afterReplace(files: readonly BundledFile[]): Promise<void>;
  /** Where the parts of a large file wait to be joined. */
  parts: Blobs;
  afterJoin?(): Promise<void>;
  selfService?: SelfService;
}

type AdminApi = Hono<{ Variables: { actor: string } }>;

async function bodyIn<T>(context: Context, schema: z.ZodType<T>, what: string): Promise<T> {
  return validInput(schema, parseJson(await readBody(context, MIB)), what);
}

function addTreeRoutes(routes: AdminApi, { ports }: AppContext, admin: AdminContext): void {
  routes.get("/tree", async (context) => context.json(await admin.files.page(context.req.query("cursor"))));
  routes.post("/tree/read", async (context) => {
    const bundle = packBundle(await fillBundle(admin.files, await bodyIn(context, pathListSchema, "list of paths")));
    return context.body(bundle, 200, { "content-type": "application/octet-stream" });
  });
  routes.post("/tree/write", async (context) => {
    const files = unpackBundle(await readBody(context, LARGEST_BUNDLE));
    const rejected = await replaceFiles(admin.files, files);
    const replaced = files.filter(({ path }) => !rejected.some((rejection) => rejection.path === path));
    await ports.auditLog.append(copyEvents(replaced, context.var.actor, isoTime(ports.clock.now())));
    if (replaced.length > 0) await admin.afterReplace(replaced);
    return context.json({ rejected });
  });
}

function addFileRoutes(routes: AdminApi, blobs: Blobs, admin: AdminContext): void {
  routes.post("/files/sizes", async (context) => {
    const hashes = await bodyIn(context, hashListSchema, "list of hashes");
    const sizes = await new PQueue({ concurrency: AT_ONCE }).addAll(hashes.map((hash) => () => blobs.sizeOf(hash)));
    return context.json(sizes.map((size) => size ?? null));
  });
  routes.get("/files/:sha256", (context) => blobResponse(context, blobs, context.req.param("sha256"), "no-store"));
  for (const [name, store] of Object.entries({ files: blobs, parts: admin.parts })) {
    routes.put(`/${name}/:sha256`, async (context) => {
      await keepVerified(store, context.req.param("sha256"), streamBody(context));
      return context.body(null, 204);
    });
  }
  routes.post("/files/:sha256/join", async (context) => {
    const [sha256, parts] = [context.req.param("sha256"), await bodyIn(context, hashListSchema, "list of hashes")];
    if ((await blobs.sizeOf(sha256)) === undefined) await keepVerified(blobs, sha256, joinedBlobs(admin.parts, parts));
    await admin.afterJoin?.();
    return context.body(null, 204);
  });
}

function addReviewRoutes(routes: AdminApi, { selfService }: AdminContext): void {
  function service(): SelfService {
    if (selfService) return selfService;
    throw new RegistryError("not-found", "Submissions are off, since sign-in is not configured.");
  }
  const idOf = ({ req }: Context): number => validInput(z.coerce.number().int(), req.param("id"), "submission number");
  const review = () => import("../submissions/review-submission.ts");
  routes.get("/submissions", async (context) => {
    const waiting = await service().submissions.find({ state: "pending" }, MOST_LISTED);
    return context.json({ submissions: waiting.toReversed().map(submissionView) });
  });
  routes.post("/submissions/:id/approve", async (context) => {
    await (await review()).approveSubmission(service(), idOf(context), context.var.actor);
    return context.body(null, 204);
  });
  routes.post("/submissions/:id/reject", async (context) => {
    const { reason } = await bodyIn(context, rejectionSchema, "rejection");
    await (await review()).rejectSubmission(service(), idOf(context), { actor: context.var.actor, reason });
    return context.body(null, 204);
  });
}

/** What `sync` talks to, and what an operator with no shell on the server needs besides. Mount it at `/`. */
export function adminRoutes(app: AppContext, admin: AdminContext): Hono {
  const routes: AdminApi = new Hono();
  routes.use(async (context, next) => {
    context.set("actor", (await admin.requireAdmin(context.req.raw)).actor);
    context.header("cache-control", "no-store");
    await next();
  });
  routes.get("/status", async (context) =>
    context.json(await registryStatus({ ...app.ports, index: await app.index() })),
  );
  routes.get("/log", async (context) =>
    context.json({ events: await app.ports.auditLog.read(validInput(logQuerySchema, context.req.query(), "query")) }),
  );
  addTreeRoutes(routes, app, admin);
  addFileRoutes(routes, app.ports.blobs, admin);
  addReviewRoutes(routes, admin);
  return new Hono().route(ADMIN_PATH, routes);
}
