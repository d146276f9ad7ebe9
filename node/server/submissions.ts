import { GITHUB_SETTINGS, gitHubSettingsOf } from "../../crawler/sources/github/settings.ts";
import { readSettings } from "../../registry/domain/settings.ts";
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
  const { gitHubAccess } = await import("../../crawler/sources/github/access.ts");
  const github = gitHubAccess(
    createCrawler(ports, flags),
    gitHubSettingsOf(readSettings(GITHUB_SETTINGS, process.env)),
    settings.client,
  );
  return createSelfService(
    { ...ports, ...createSqlAuthorStores(database) },
    github,
    settings,
    privateSideOf(workspace),
  );
}
