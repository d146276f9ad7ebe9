import * as z from "zod";
import {
  filePageSchema,
  packBundle,
  UPLOAD_PART_BYTES,
  unpackBundle,
  writtenSchema,
} from "../../registry/admin/file-bundle.ts";
import { partsOf } from "../../registry/domain/stream-parts.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import type { AdminClient } from "./admin-client.ts";
import type { Side } from "./side.ts";

/** `api` is the path of the admin API. */
export function remoteSide({ call, send, json }: AdminClient, api: string): Side {
  return {
    page: (cursor) => json(filePageSchema, `GET ${api}/tree${cursor ? `?cursor=${encodeURIComponent(cursor)}` : ""}`),
    read: async (paths) => unpackBundle(await send(`POST ${api}/tree/read`, JSON.stringify(paths))),
    write: async (files) => (await json(writtenSchema, `POST ${api}/tree/write`, packBundle(files))).rejected,
    async keptSizes(hashes) {
      const sizes = await json(z.array(z.number().nullable()), `POST ${api}/files/sizes`, JSON.stringify(hashes));
      return sizes.map((size) => size ?? undefined);
    },
    openKept: (sha256) =>
      call(`GET ${api}/files/${sha256}`, undefined, async ({ body }) => body ?? new Blob([]).stream()),
    async keep(sha256, content) {
      const parts: string[] = [];
      for await (const part of partsOf(content, UPLOAD_PART_BYTES)) {
        if (parts.length === 0 && part.length < UPLOAD_PART_BYTES)
          return void (await send(`PUT ${api}/files/${sha256}`, part));
        parts.push(nodeHasher.sha256(part));
        await send(`PUT ${api}/parts/${parts.at(-1)}`, part);
      }
      await send(`POST ${api}/files/${sha256}/join`, JSON.stringify(parts));
    },
  };
}
