export type ArchiveFormat = "tar.gz" | "zip";

/** One download that holds a module. */
export interface ModuleArchiveSource {
  url: string;
  format: ArchiveFormat;
  /** The module's folder in the archive, or "". A leading `*` stands for the archive's one top folder. */
  folder: string;
  /** The repository, if the archive is its host's of a git ref, and so can differ from a clone. */
  gitUrl?: string;
}

const FORMATS: Record<string, ArchiveFormat> = { "tar.gz": "tar.gz", tgz: "tar.gz", zip: "zip" };

/** A relative path that stays inside its archive and needs no escaping in a go-getter address. */
export function isPlainFolder(folder: string): boolean {
  return folder === "" || folder.split("/").every((segment) => /^[\w.+@=-]+$/.test(segment) && !/^\.+$/.test(segment));
}

const webUrlOf = ({ origin, pathname }: URL): string => `${origin}${pathname.replace(/(\.git)?\/*$/, "")}`;

function gitArchiveUrl(repository: URL, ref: string): string {
  const base = webUrlOf(repository);
  const name = encodeURIComponent(ref);
  if (repository.hostname === "bitbucket.org") return `${base}/get/${name}.tar.gz`;
  if (repository.hostname.startsWith("gitlab.")) return `${base}/-/archive/${name}/source.tar.gz`;
  return `${base}/archive/${name}.tar.gz`;
}

/** The archive behind a go-getter address, or undefined if only a client can fetch it: over ssh or from S3, say. */
export function archiveSourceOf(location: string): ModuleArchiveSource | undefined {
  const expanded = location.replace(/^github\.com\//, "git::https://github.com/");
  const [, getter, base = "", subfolder = "", query = ""] =
    /^(?:(git|https?)::)?(https?:\/\/[^?]*?)(?:\/\/([^?]*))?(\?.*)?$/.exec(expanded) ?? [];
  if (!URL.canParse(base + query)) return undefined;
  const url = new URL(base + query);
  const folder = subfolder.replace(/^(\.?\/)+|^\.$|\/+$/g, "");
  if (url.username || url.password || !isPlainFolder(folder.replace(/^\*(\/|$)/, ""))) return undefined;
  if (getter === "git") {
    const ref = url.searchParams.get("ref");
    if (!ref || folder.startsWith("*")) return undefined;
    const gitUrl = `${webUrlOf(url)}.git`;
    return { url: gitArchiveUrl(url, ref), format: "tar.gz", folder: folder ? `*/${folder}` : "*", gitUrl };
  }
  const named = url.searchParams.get("archive") ?? /\.(tar\.gz|tgz|zip)$/.exec(url.pathname)?.[1] ?? "";
  const format = Object.hasOwn(FORMATS, named) ? FORMATS[named] : undefined;
  // Only a client checks `checksum`, and the check must not be lost.
  if (!format || url.searchParams.has("checksum")) return undefined;
  url.search = url.search
    .slice(1)
    .split("&")
    .filter((pair) => !pair.startsWith("archive="))
    .join("&");
  return { url: url.href, format, folder };
}
