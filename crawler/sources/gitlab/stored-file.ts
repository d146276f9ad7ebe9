import { unlessThrown } from "../../../registry/domain/errors.ts";
import { formatRepository, type RepositoryName, repositoryWithPath } from "../../../registry/domain/repository.ts";
import { isOn } from "../source.ts";
import { projectKey } from "./projects.ts";

// A release's link can be any URL. Only those of files that a project stores are ever asked for, since other pages of
// GitLab redirect to wherever an author likes, or show what the token may read.

/** Where a project keeps a file. */
export interface StoredFile {
  project: RepositoryName | number;
  route: "api" | "web";
  /** The decoded segments that follow the project. */
  path: string[];
}

const UPLOAD = "uploads/[0-9a-f]{10,32}/[^/]+";
const IN_API = `${UPLOAD}|packages/generic/[^/]+/[^/]+/.+|jobs/\\d+/artifacts/.+`;

/** Each matches the project, and then the file's path. */
const SHAPES: [StoredFile["route"], RegExp][] = [
  ["api", new RegExp(`^api/v4/projects/([^/]+)/(${IN_API})$`)],
  ["web", new RegExp(`^-/project/(\\d+)/(${UPLOAD})$`)],
  ["web", new RegExp(`^(?!api/)([^/]+/.+?)/(${UPLOAD}|-/jobs/\\d+/artifacts/raw/.+|-/package_files/\\d+/download)$`)],
];

function projectIn(text: string): StoredFile["project"] | undefined {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  const segments = text.split("/");
  return segments.length > 1 && !segments.includes("-") ? repositoryWithPath(segments) : undefined;
}

/** Undefined for any URL but that of an upload, a generic package's file or a job's artifact on this GitLab. */
export function storedFileAt(serverUrl: string, url: string): StoredFile | undefined {
  return unlessThrown(() => {
    const { origin, pathname } = new URL(url);
    if (!isOn({ url: serverUrl }, origin + pathname)) return undefined;
    for (const [route, shape] of SHAPES) {
      const [, named, rest] = shape.exec((origin + pathname).slice(serverUrl.length + 1)) ?? [];
      if (named === undefined || rest === undefined) continue;
      const [project, path] = [projectIn(decodeURIComponent(named)), decodeURIComponent(rest).split("/")];
      const isPlain = path.every((segment) => !/^\.{0,2}$|[\\\p{C}]/u.test(segment));
      return project !== undefined && isPlain ? { project, route, path } : undefined;
    }
    return undefined;
  });
}

/** Without the query and the credentials that its link may have had. */
export function urlOfFile(serverUrl: string, { project, route, path }: StoredFile): string {
  const webPath = typeof project === "number" ? `-/project/${project}` : formatRepository(project);
  const start = route === "api" ? `api/v4/projects/${projectKey(project)}` : webPath;
  return `${serverUrl}/${start}/${path.map(encodeURIComponent).join("/")}`;
}

/** The same file where a token opens it, which no web address does. Undefined if the API has no route to it. */
export function inApi(file: StoredFile): StoredFile | undefined {
  const path = file.path.join("/").replace(/^-\/(jobs\/\d+\/artifacts)\/raw\//, "$1/");
  return path.startsWith("-/") ? undefined : { ...file, route: "api", path: path.split("/") };
}
