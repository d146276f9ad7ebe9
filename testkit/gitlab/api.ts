import { runGit } from "../git/run-git.ts";
import { archiveOf } from "../git/serve.ts";
import { bytes, json, redirect } from "../replies.ts";
import { type Call, mayRead, redirectToStorage } from "./context.ts";
import type { Content, Project } from "./model.ts";
import { groupJson, packageFileJson, packageJson, projectJson, releaseJson, userJson } from "./shapes.ts";

type Answer = Response | Promise<Response>;
type Handler = (call: Call, ...params: string[]) => Answer;

const notFound = (what = ""): Response => json({ message: what ? `404 ${what} Not Found` : "404 Not found" }, 404);
const forbidden = (): Response => json({ message: "403 Forbidden" }, 403);
const unauthorized = (): Response => json({ message: "401 Unauthorized" }, 401);

function reply({ logged }: Call, body: unknown, headers?: Record<string, string>): Response {
  logged.reply = body;
  return json(body, 200, headers);
}

/** The totals are left out, as GitLab does for long lists. */
function page(call: Call, items: readonly object[]): Response {
  const { searchParams } = call.url;
  const size = Math.min(Number(searchParams.get("per_page") ?? 20), 100);
  const number = Number(searchParams.get("page") ?? 1);
  const linkTo = (to: number, rel: string): string => {
    const url = new URL(call.url);
    url.searchParams.set("page", String(to));
    return `<${url}>; rel="${rel}"`;
  };
  const next = number * size < items.length ? [linkTo(number + 1, "next")] : [];
  const link = [...(number > 1 ? [linkTo(number - 1, "prev")] : []), ...next, linkTo(1, "first")].join(", ");
  return reply(call, items.slice((number - 1) * size, number * size), { link });
}

function projectsPage(call: Call, isListed: (project: Project) => boolean): Response {
  const projects = [...call.site.model.projects.values()].filter((one) => isListed(one) && mayRead(call, one));
  const ordered = call.url.searchParams.get("sort") === "asc" ? projects : projects.toReversed();
  return page(
    call,
    ordered.map((project) => projectJson(call, project)),
  );
}

/** A former path redirects to the same route with the project's id. */
function ofProject(handle: (call: Call, project: Project, ...params: string[]) => Answer): Handler {
  return (call, idOrPath = "", ...params) => {
    const found = call.site.model.findProject(idOrPath);
    if (!found || !mayRead(call, found.project)) return notFound("Project");
    if (!found.moved) return handle(call, found.project, ...params);
    return redirect(call.url.href.replace(/(\/api\/v4\/projects\/)[^/?]+/, `$1${found.project.id}`), 301);
  };
}

function file(call: Call, content: Content | undefined): Response {
  return content === undefined ? notFound() : redirectToStorage(call, content);
}

async function archive(call: Call, project: Project): Promise<Response> {
  if (!mayRead(call, project, project.repositoryAccess)) return notFound("Project");
  const limited = call.site.limits.takeArchive(call.caller === "anonymous", project.id);
  if (limited) return limited;
  // GitLab takes such a request for a page that embeds the file.
  if (["cors", "no-cors"].includes(String(call.headers["sec-fetch-mode"])))
    return json({ message: "406 Not Acceptable" }, 406);
  const [directory, ref] = [project.gitDirectory(), call.url.searchParams.get("sha") ?? "HEAD"];
  const parse = ["--git-dir", directory, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`];
  const commit = (await runGit(parse).catch(() => "")).toString().trim();
  if (!commit) return notFound("File");
  const folder = `${project.name}-${ref.replaceAll("/", "-")}-${commit}`;
  return bytes(await archiveOf(directory, commit, folder), "application/octet-stream");
}

/** By their paths in GitLab's OpenAPI description, after /api/v4. */
const ROUTES: Record<string, Handler> = {
  "/projects/{id}": ofProject((call, project) => reply(call, projectJson(call, project))),

  "/projects/{id}/repository/archive": ofProject(archive),

  "/projects/{id}/releases": ofProject((call, project) => {
    const newestFirst = [...project.releases.values()].toReversed().sort((a, b) => b.releasedAt - a.releasedAt);
    return page(
      call,
      newestFirst.map((release) => releaseJson(project, release)),
    );
  }),

  "/projects/{id}/releases/{tag_name}": ofProject((call, project, tag = "") => {
    const release = project.releases.get(tag);
    return release ? reply(call, releaseJson(project, release)) : notFound();
  }),

  "/projects/{id}/uploads/{secret}/{filename}": ofProject((call, project, secret, name) =>
    call.caller === "member" ? file(call, project.uploads.get(`${secret}/${name}`)?.content) : forbidden(),
  ),

  "/projects/{id}/jobs/{job_id}/artifacts/*artifact_path": ofProject((call, project, job, path) =>
    file(call, project.artifacts.get(`${job}/${path}`)),
  ),

  "/projects/{id}/packages": ofProject((call, project) => {
    if (!mayRead(call, project, project.packagesAccess)) return forbidden();
    const [name, version] = ["package_name", "package_version"].map((key) => call.url.searchParams.get(key));
    // The name is searched for, not matched.
    const found = project.packages.filter(
      (one) => !one.isHidden && one.name.includes(name ?? "") && one.version === (version ?? one.version),
    );
    return page(call, found.map(packageJson));
  }),

  "/projects/{id}/packages/{package_id}/package_files": ofProject((call, project, id) => {
    if (!mayRead(call, project, project.packagesAccess)) return forbidden();
    const generic = project.packages.find((one) => one.id === Number(id));
    if (!generic) return notFound("Package");
    return page(
      call,
      generic.files.map((one) => packageFileJson(generic, one)),
    );
  }),

  // Unlike the others, this one asks for credentials, and serves a former path without a redirect.
  "/projects/{id}/packages/generic/{package_name}/*package_version/(*path/){file_name}"(call, ...params) {
    const [idOrPath = "", name, version, fileName] = params;
    const project = call.site.model.findProject(idOrPath)?.project;
    if (!project || !mayRead(call, project, project.packagesAccess))
      return call.caller === "member" ? notFound() : unauthorized();
    const generic = project.packages.find((one) => one.name === name && one.version === version);
    return file(call, generic?.files.findLast((one) => one.name === fileName)?.content);
  },

  "/groups/{id}"(call, idOrPath = "") {
    const group = call.site.model.findNamespace(idOrPath, "group");
    return group ? reply(call, groupJson(call, group)) : notFound("Group");
  },

  "/groups/{id}/projects"(call, idOrPath = "") {
    const group = call.site.model.findNamespace(idOrPath, "group");
    if (!group) return notFound("Group");
    const { searchParams } = call.url;
    return projectsPage(
      call,
      ({ namespace, fullPath, sharedWith }) =>
        namespace === group ||
        (searchParams.get("include_subgroups") === "true" && fullPath.startsWith(`${group.fullPath}/`)) ||
        (searchParams.get("with_shared") !== "false" && sharedWith.has(group.fullPath)),
    );
  },

  "/users"(call) {
    const user = call.site.model.namespaces.get(call.url.searchParams.get("username")?.toLowerCase() ?? "");
    return page(call, user?.kind === "user" ? [userJson(call, user)] : []);
  },

  "/users/{user_id}/projects"(call, idOrName = "") {
    const user = call.site.model.findNamespace(idOrName, "user");
    return user ? projectsPage(call, ({ namespace }) => namespace === user) : notFound("User");
  },
};

function patternOf(operation: string): RegExp {
  const source = operation
    .replace("*package_version/(*path/)", "{package_version}/")
    .replace(/\*\w+/, "(.+)")
    .replace(/\{\w+\}/g, "([^/]+)")
    .replace(/archive$/, "archive(?:\\.tar\\.gz)?");
  return new RegExp(`^/api/v4${source}$`);
}

export async function answerApi(call: Call): Promise<Response> {
  const { caller, logged, site } = call;
  if (caller === "bad-token") return unauthorized();
  const quota = site.limits.takeRequest(caller);
  if (quota instanceof Response) return quota;
  for (const [operation, handle] of Object.entries(ROUTES)) {
    const params = logged.method === "GET" && patternOf(operation).exec(logged.path)?.slice(1);
    if (!params) continue;
    logged.operation = `/api/v4${operation}`;
    const response = await handle(call, ...params.map(decodeURIComponent));
    for (const [name, value] of Object.entries(quota)) response.headers.set(name, value);
    return response;
  }
  return json({ error: "404 Not Found" }, 404);
}
