import { pick } from "es-toolkit";
import { CODE_HOST_FLAGS, type CodeHostFlags, createSources, SOURCE_SETTINGS } from "../crawler/sources/index.ts";
import type { Sources } from "../crawler/sources/source.ts";
import { parseSettings } from "../registry/domain/settings.ts";
import { output } from "./output.ts";

/** The code hosts that the flags and the environment name. */
export function sourcesOf(flags: CodeHostFlags = {}): Sources {
  return createSources(parseSettings(SOURCE_SETTINGS, process.env, pick(flags, CODE_HOST_FLAGS)), output);
}
