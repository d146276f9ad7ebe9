import type { SettingsOf } from "../../registry/domain/settings.ts";
import type { Log } from "../../registry/ports/runtime.ts";
import { gitHubSource } from "./github/github.ts";
import { GITHUB_SETTINGS } from "./github/settings.ts";
import type { Sources } from "./source.ts";

// The list of sources. A new kind of code host is a folder beside this file, and an entry in each of these two.

export const SOURCE_SETTINGS = { ...GITHUB_SETTINGS };

export function createSources(settings: SettingsOf<typeof SOURCE_SETTINGS>, log: Log): Sources {
  return [gitHubSource(settings, log)];
}
