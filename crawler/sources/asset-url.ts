import { unlessThrown } from "../../registry/domain/errors.ts";
import type { RepositoryName } from "../../registry/domain/repository.ts";
import { isOn, urlOf } from "./source.ts";

// The URL of a release's file, as GitHub has it and Gitea has copied it.

export function assetUrl(serverUrl: string, repository: RepositoryName, tag: string, name: string): string {
  const release = `${urlOf({ url: serverUrl }, repository)}/releases/download/${encodeURIComponent(tag)}`;
  return `${release}/${encodeURIComponent(name)}`;
}

export function assetAt(serverUrl: string, url: string): { tag: string; name: string } | undefined {
  const [, tag, name] = (isOn({ url: serverUrl }, url) && /\/releases\/download\/(.+)\/([^/]+)$/.exec(url)) || [];
  return unlessThrown(() =>
    tag && name ? { tag: decodeURIComponent(tag), name: decodeURIComponent(name) } : undefined,
  );
}
