import type { ProviderAddress } from "../domain/address.ts";
import { within } from "../domain/deadline.ts";
import { unlessThrown } from "../domain/errors.ts";
import { SECOND } from "../domain/time.ts";
import { latestOf } from "../domain/version.ts";
import type { RegistryClient } from "../net/registry-client.ts";
import { withoutQuery } from "../net/remote.ts";
import { readProvider } from "../tree/read-tree.ts";
import type { OfferedRelease } from "./offered-release.ts";
import type { Upstream } from "./upstream.ts";
import { readMirroredJson } from "./upstream-tree.ts";

/** A client is waiting, and needs none of this. */
const SOURCE_WAIT = SECOND;
/** A release's file as GitHub and Gitea have it, or GitLab. */
const RELEASE_FILE = /^(https?:\/\/[^/]+\/.+?)\/(?:releases\/download|-\/releases)\/([^/]+)\/./;

/** Where a version's source is. */
export interface RepositoryRef {
  repository: string;
  ref: string;
}

/** Another registry wrote the text, and it becomes a link and a request. */
export function repositoryUrlIn(text: unknown): string | undefined {
  if (typeof text !== "string" || text.length > 500 || !/^https?:\/\/\S+$/.test(text) || !URL.canParse(text))
    return undefined;
  return withoutQuery(text).replace(/(\.git)?\/*$/, "");
}

/** `fileUrl` is that of a release's SHA256SUMS. `named` is the repository that the registry gave, if it was asked. */
export function providerSource(fileUrl: string, version: string, named?: unknown): RepositoryRef | undefined {
  const [, base, tag = `v${version}`] = RELEASE_FILE.exec(fileUrl) ?? [];
  const [repository, ref] = [repositoryUrlIn(base ?? named), unlessThrown(() => decodeURIComponent(tag))];
  return repository && ref ? { repository, ref } : undefined;
}

/** Asks for the repository of a release whose files' URLs do not show it. It is asked now, so that no page has to. */
export async function askForSource(
  client: RegistryClient,
  address: ProviderAddress,
  { version, parts: [part] }: OfferedRelease,
): Promise<string | undefined> {
  if (!part || providerSource(part.checksums.url, version)) return undefined;
  return repositoryUrlIn(await within(SOURCE_WAIT, client.sourceOf(address, version)).catch(() => undefined));
}

/** That of the latest version on record, for a registry or a bundle that takes its packages from this one. */
export async function recordedRepository({ store }: Upstream, address: ProviderAddress): Promise<string> {
  const latest = latestOf((await readProvider(store.tree, address))?.versions ?? []);
  const named = (await readMirroredJson(store, address))?.source_repository;
  return (latest && providerSource(latest.shasums_url, latest.version, named)?.repository) ?? "";
}
