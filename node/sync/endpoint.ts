import * as z from "zod";
import {
  ADMIN_PATH,
  BATCH_FILES,
  type BatchFile,
  LARGEST_BATCH,
  packBatch,
  UPLOAD_PART_BYTES,
  unpackBatch,
  writtenSchema,
} from "../../registry/admin/file-batch.ts";
import { fillBatch, keepVerified, type Rejections, receiveFiles } from "../../registry/admin/receive-files.ts";
import { publicFilesView } from "../../registry/auth/public-tree.ts";
import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { partsOf } from "../../registry/domain/stream-parts.ts";
import { type FilePage, filePageSchema } from "../../registry/ports/tree-files.ts";
import { createFolderFiles } from "../../registry/storage/node/folder-files.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { type ApiClient, ApiError } from "../net/api-client.ts";
import { commandActor, type Workspace } from "../workspace.ts";

/** One end of a copy: a folder here, or a registry behind its admin API. */
export interface Endpoint {
  page(cursor?: string): Promise<FilePage>;
  /** Reads at least one of the files, and at most a batch. */
  read(paths: readonly string[]): Promise<BatchFile[]>;
  write(files: readonly BatchFile[]): Promise<Rejections>;
  /** Null for a file that is not stored. The clean-up spares the others for a while, since they will not be sent. */
  keptSizes(hashes: readonly string[]): Promise<(number | null)[]>;
  openKept(sha256: string): Promise<ReadableStream<Uint8Array>>;
  keep(sha256: string, content: ReadableStream<Uint8Array>): Promise<void>;
  removeKept(sha256: string): Promise<void>;
}

/** Whether the registry as a whole cannot be used, so that there is no point in trying the next file. */
export function isOutage(error: unknown): boolean {
  return error instanceof ApiError && !(error.refusal && [400, 409, 413, 422].includes(error.httpStatus ?? 0));
}

export function localEndpoint(workspace: Workspace): Endpoint {
  const { blobs } = workspace.ports;
  const files = publicFilesView(createFolderFiles(workspace.dataFolder), workspace.privacy);
  return {
    page: files.page,
    read: (paths) => fillBatch(files, paths.slice(0, BATCH_FILES)),
    async write(batch) {
      const { replaced, rejected } = await receiveFiles(workspace.ports, files, batch, commandActor());
      if (replaced[0]) workspace.afterWrite();
      return rejected;
    },
    async keptSizes(hashes) {
      await workspace.ports.references.reserve(hashes);
      return Promise.all(hashes.map(async (hash) => (await blobs.sizeOf(hash)) ?? null));
    },
    async openKept(sha256) {
      const content = await blobs.open(sha256);
      if (!content) throw new Error("It has gone from the state folder.");
      return content;
    },
    keep: (sha256, content) => keepVerified(blobs, sha256, content),
    removeKept: (sha256) => blobs.remove(sha256),
  };
}

export function remoteEndpoint(api: ApiClient, isPrivate?: boolean): Endpoint {
  const admin = isPrivate ? (`/private${ADMIN_PATH}` as const) : ADMIN_PATH;
  const readBatch = (content: ReadableStream<Uint8Array>): Promise<Bytes> =>
    readAll(content, LARGEST_BATCH, "The answer");
  return {
    page: (cursor) =>
      api.json(`GET ${admin}/tree${cursor ? `?cursor=${encodeURIComponent(cursor)}` : ""}`, filePageSchema),
    read: async (json) => unpackBatch(await api.read(`POST ${admin}/tree/read`, readBatch, { json })),
    write: async (files) =>
      (await api.json(`POST ${admin}/tree/write`, writtenSchema, { bytes: packBatch(files) })).rejected,
    keptSizes: (json) => api.json(`POST ${admin}/files/sizes`, z.array(z.number().nullable()), { json }),
    openKept: (sha256) => api.read(`GET ${admin}/files/${sha256}`, (content) => content),
    removeKept: (sha256) => api.send(`DELETE ${admin}/files/${sha256}`),
    async keep(sha256, content) {
      const parts: string[] = [];
      for await (const bytes of partsOf(content, UPLOAD_PART_BYTES)) {
        if (parts.length === 0 && bytes.length < UPLOAD_PART_BYTES)
          return api.send(`PUT ${admin}/files/${sha256}`, { bytes });
        parts.push(nodeHasher.sha256(bytes));
        await api.send(`PUT ${admin}/parts/${parts.at(-1)}`, { bytes });
      }
      await api.send(`POST ${admin}/files/${sha256}/join`, { json: parts });
    },
  };
}
