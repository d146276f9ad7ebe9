import { createSqlAuthorStores } from "../../registry/storage/sql/sql-author-stores.ts";
import { createSelfService, type SelfService } from "../../registry/submissions/self-service.ts";
import { submissionSettingsFrom } from "../../registry/submissions/settings.ts";
import type { GitHubOptions, Workspace } from "../workspace.ts";

/** Wires self-service to the Node adapters. Undefined until sign-in is configured. */
export async function openSelfService(
  workspace: Workspace,
  flags: GitHubOptions & { publicUrl?: string },
): Promise<SelfService | undefined> {
  const settings = submissionSettingsFrom(process.env, flags.publicUrl ?? "");
  if (!settings) return undefined;
  const { ports, database } = workspace;
  const { privateSideOf } = await import("../private-side.ts");
  const { createCrawler } = await import("../crawling.ts");
  const { gitHubAccess } = await import("../../crawler/github-access.ts");
  const github = gitHubAccess(createCrawler(ports, flags), process.env, settings.client);
  return createSelfService(
    { ...ports, ...createSqlAuthorStores(database) },
    github,
    settings,
    privateSideOf(workspace),
  );
}
