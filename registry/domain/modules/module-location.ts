export type ArchiveFormat = "tar.gz" | "zip";

/** One download that holds a module. */
export interface ModuleArchiveSource {
  url: string;
  format: ArchiveFormat;
  /** The module's folder in the archive, or "". A leading `*` stands for the archive's one top folder. */
  folder: string;
  /** The repository, if the archive is its host's of a git ref, and so can differ from a clone. */
  gitUrl?: string;
  /** What the address says the download must hash to. */
  sha256?: string;
}

const FORMATS: Record<string, ArchiveFormat> = { "tar.gz": "tar.gz", tgz: "tar.gz", zip: "zip" };

/** A relative path that stays inside its archive and needs no escaping in a go-getter address. */
export function isPlainFolder(folder: string): boolean {
  return folder === "" || folder.split("/").every((segment) => /^[\w.+@=-]+$/.test(segment) && !/^\.+$/.test(segment));
}

const webUrlOf = ({ origin, pathname }: URL): string => `${origin}${pathname.replace(/(\.git)?\/*$/, "")}`;

/** Cuts the folder out of a go-getter address. It follows `//`, and comes before the query. */
export function splitFolder(location: string): { source: string; folder: string } {
  const [, base = "", folder = "", query = ""] =
    /^((?:[^?]*?:\/\/)?[^?]*?)(?:\/\/([^?]*))?(\?.*)?$/s.exec(location) ?? [];
  return { source: base + query, folder: folder.replace(/^(\.?\/)+|^\.$|\/+$/g, "") };
}

export function withFolder(source: string, folder: string): string {
  return folder ? source.replace(/\?|$/, (mark) => `//${folder}${mark}`) : source;
}

const expandGitHub = (location: string): string => location.replace(/^github\.com\//, "git::https://$&");

/** The repository and ref of a git address over HTTP. */
export function gitRefOf(location: string): { repository: string; ref: string } | undefined {
  const [, repository, query] =
    /^git::(https?:\/\/[^?]*)(\?.*)?$/.exec(splitFolder(expandGitHub(location)).source) ?? [];
  return repository ? { repository, ref: new URLSearchParams(query).get("ref") || "HEAD" } : undefined;
}

/** A git address over HTTP at that commit. Clients cannot clone a commit with `depth`, so only `ref` is left. */
export function atCommit(location: string, commit: string | undefined): string {
  const expanded = expandGitHub(location);
  return commit && gitRefOf(location) ? `${expanded.replace(/\?.*/s, "")}?ref=${commit}` : expanded;
}

/** A git address over HTTP without the rest of its query, which may hold a secret. */
export function withRefOnly(location: string): string {
  return atCommit(location, encodeURIComponent(gitRefOf(location)?.ref ?? ""));
}

export function gitArchiveUrl(repository: URL, ref: string): string {
  const base = webUrlOf(repository);
  const name = encodeURIComponent(ref);
  if (repository.hostname === "bitbucket.org") return `${base}/get/${name}.tar.gz`;
  if (repository.hostname.startsWith("gitlab.")) return `${base}/-/archive/${name}/source.tar.gz`;
  return `${base}/archive/${name}.tar.gz`;
}

/** The archive behind a go-getter address, or undefined if only a client can fetch it: over ssh or from S3, say. */
export function archiveSourceOf(location: string): ModuleArchiveSource | undefined {
  const { source, folder } = splitFolder(expandGitHub(location));
  const [, getter, link = ""] = /^(?:(git|https?)::)?(https?:\/\/.*)$/.exec(source) ?? [];
  if (!URL.canParse(link) || !isPlainFolder(folder.replace(/^\*(\/|$)/, ""))) return undefined;
  const url = new URL(link);
  if (getter === "git") {
    if (url.username || url.password || folder.startsWith("*")) return undefined;
    const archive = gitArchiveUrl(url, url.searchParams.get("ref") || "HEAD");
    return { url: archive, format: "tar.gz", folder: folder ? `*/${folder}` : "*", gitUrl: `${webUrlOf(url)}.git` };
  }
  const named = url.searchParams.get("archive") ?? /\.(tar\.gz|tgz|zip)$/.exec(url.pathname)?.[1] ?? "";
  const format = Object.hasOwn(FORMATS, named) ? FORMATS[named] : undefined;
  const checksum = url.searchParams.get("checksum");
  const sha256 = /^(?:sha256:)?([0-9a-f]{64})$/.exec(checksum?.toLowerCase() ?? "")?.[1];
  // Only a client checks other kinds of `checksum`, and the check must not be lost.
  if (!format || (checksum && !sha256)) return undefined;
  url.search = url.search
    .slice(1)
    .split("&")
    .filter((pair) => !/^(archive|checksum)=/.test(pair))
    .join("&");
  return { url: url.href, format, folder, sha256 };
}
