import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { urlOf } from "../source.ts";

export function assetUrl(serverUrl: string, repository: RepositoryName, tag: string, name: string): string {
  const release = `${urlOf({ url: serverUrl }, repository)}/releases/download/${encodeURIComponent(tag)}`;
  return `${release}/${encodeURIComponent(name)}`;
}
