import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Hono } from "hono";
import { type AdminContext, adminRoutes } from "../../registry/admin/routes.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { createFolderFiles } from "../../registry/storage/node/folder-files.ts";
import type { Workspace } from "../workspace.ts";
import type { NodeApp } from "./node-app.ts";

export function nodeAdminRoutes(
  { context }: NodeApp,
  workspace: Workspace,
  { requireAdmin, selfService }: Pick<AdminContext, "requireAdmin" | "selfService">,
): Hono {
  const parts = join(workspace.state.folder, "upload-parts");
  return adminRoutes(context, {
    requireAdmin,
    selfService,
    files: createFolderFiles(workspace.dataFolder),
    async afterReplace(files) {
      for (const { path } of files) await workspace.afterWrite(path.toLowerCase());
    },
    parts: createFileBlobs(parts),
    afterJoin: () => rm(parts, { recursive: true, force: true }),
  });
}
