import { createSources, SOURCE_SETTINGS } from "../crawler/sources/index.ts";
import type { Sources } from "../crawler/sources/source.ts";
import { parseSettings } from "../registry/domain/settings.ts";
import { output } from "./output.ts";

/** The code hosts that the environment names. */
export function sourcesOf({ githubTimeout }: { githubTimeout?: number } = {}): Sources {
  return createSources(parseSettings(SOURCE_SETTINGS, process.env, { githubTimeout }), output);
}
