import { mapAsync } from "es-toolkit";
import * as z from "zod";
import { MIB } from "../domain/limits.ts";
import { sha256Text } from "../domain/publication.ts";
import { blobResponse } from "../http/files.ts";
import { param } from "../http/params.ts";
import { readBody, readJson, streamBody, validInput } from "../http/request-body.ts";
import { adminRoutesUnder, type Route } from "../http/route.ts";
import { filePageSchema } from "../ports/tree-files.ts";
import { recordChanges } from "../tree/edit-tree.ts";
import { AT_ONCE } from "../tree/logged-change.ts";
import {
  ADMIN_PATH,
  hashListSchema,
  LARGEST_BATCH,
  packBatch,
  pathListSchema,
  unpackBatch,
  writtenSchema,
} from "./file-batch.ts";
import { fillBatch, joinedBlobs, keepVerified, receiveFiles } from "./receive-files.ts";

const BYTES = "application/octet-stream";
const BATCH = "A line of JSON that lists each file's `path`, `size` and the hash it `replaces`, then their bytes.";

const adminRoute = adminRoutesUnder(ADMIN_PATH, { isPartitioned: true });

const treeRoutes = [
  adminRoute(
    "GET /tree",
    {
      id: "listTree",
      summary: "A page of the tree's files, with their hashes",
      query: z.object({ cursor: z.string().optional() }),
      answers: { 200: ["The last page has no cursor.", filePageSchema] },
    },
    ({ req }, { files }) => files.page(req.query("cursor")),
  ),
  adminRoute(
    "POST /tree/read",
    {
      id: "readTree",
      summary: "Read as many of these files as fill a batch",
      json: pathListSchema,
      answers: { 200: [BATCH, BYTES] },
    },
    async (context, { files }) => {
      const batch = packBatch(await fillBatch(files, await readJson(context, pathListSchema, MIB)));
      return context.body(batch, 200, { "content-type": BYTES });
    },
  ),
  adminRoute(
    "POST /tree/write",
    {
      id: "writeTree",
      summary: "Write the files of a batch, and remove those with no size",
      file: BYTES,
      answers: { 200: ["The files that were not written, and why.", writtenSchema] },
    },
    async (context, { ports, files, refresh }, actor) => {
      const sent = unpackBatch(await readBody(context, LARGEST_BATCH));
      const { replaced, rejected } = await receiveFiles(ports, files, sent, actor);
      if (replaced.length > 0) await refresh(replaced);
      return { rejected };
    },
  ),
];

const fileRoutes = [
  adminRoute(
    "POST /files/sizes",
    {
      id: "keptFileSizes",
      summary: "Which kept files the registry has",
      json: hashListSchema,
      answers: { 200: ["Each one's size, or null.", z.array(z.number().nullable())] },
    },
    async (context, { ports }) => {
      const hashes = await readJson(context, hashListSchema, MIB);
      // The caller will name those that are here without sending them.
      await ports.references.reserve(hashes);
      return mapAsync(hashes, async (hash) => (await ports.blobs.sizeOf(hash)) ?? null, { concurrency: AT_ONCE });
    },
  ),
  adminRoute(
    "GET /files/:sha256",
    { id: "readKeptFile", summary: "Read a kept file", answers: { 200: ["The file.", BYTES] } },
    (context, { ports }) => blobResponse(context, ports.blobs, param(context, "sha256"), "no-store"),
  ),
  adminRoute(
    "PUT /files/:sha256",
    { id: "keepFile", summary: "Store a kept file", file: BYTES },
    (context, { ports }) => keepVerified(ports.blobs, param(context, "sha256"), streamBody(context)),
  ),
  adminRoute(
    "DELETE /files/:sha256",
    { id: "removeKeptFile", summary: "Remove a kept file" },
    async (context, { ports }, actor) => {
      const sha256 = validInput(sha256Text, param(context, "sha256"), "hash");
      if ((await ports.blobs.sizeOf(sha256)) === undefined) return;
      // First, so that no file goes without a record.
      await recordChanges(ports, actor, "(files)", [{ action: "kept-file-removed", detail: sha256 }]);
      await ports.blobs.remove(sha256);
    },
  ),
  adminRoute(
    "PUT /parts/:sha256",
    { id: "keepPart", summary: "Upload a part of a large kept file", file: BYTES },
    (context, { parts }) => keepVerified(parts, param(context, "sha256"), streamBody(context)),
  ),
  adminRoute(
    "POST /files/:sha256/join",
    { id: "joinParts", summary: "Store a kept file from its parts", json: hashListSchema },
    async (context, { ports: { blobs, references }, parts, afterJoin }) => {
      const [sha256, hashes] = [param(context, "sha256"), await readJson(context, hashListSchema, MIB)];
      await references.reserve([sha256]);
      if ((await blobs.check(sha256)) !== "whole") await keepVerified(blobs, sha256, joinedBlobs(parts, hashes));
      await afterJoin?.();
    },
  ),
];

/** What `sync` talks to. */
export const SYNC_ROUTES: Route[] = [...treeRoutes, ...fileRoutes];
