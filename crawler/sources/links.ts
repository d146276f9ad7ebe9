import type { LinkedRepository, LinkShapesOf } from "../../registry/domain/repository-links.ts";
import { FORGE_KINDS } from "./index.ts";
import { isOn, type Sources } from "./source.ts";

/** The file's own word comes first, so that a server which only serves a tree needs no `--forge`. */
function kindOf(sources: Sources, { url, kind, isUploaded }: LinkedRepository): string | undefined {
  const host = URL.canParse(url) ? new URL(url).host : "";
  return (
    kind ??
    sources.find((source) => isOn(source, url))?.kind ??
    Object.keys(FORGE_KINDS).find((name) => FORGE_KINDS[name]?.usualHosts?.test(host)) ??
    (isUploaded ? undefined : sources[0].kind)
  );
}

export function linkShapesOf(sources: Sources): LinkShapesOf {
  return (repository) => FORGE_KINDS[kindOf(sources, repository) ?? ""]?.links;
}
