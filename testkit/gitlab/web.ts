import { advertiseRefs, SERVICE_HEADER, uploadPack } from "../git/serve.ts";
import { bytes, redirect, text } from "../replies.ts";
import { type Call, mayRead, redirectToStorage } from "./context.ts";
import type { Content, Project } from "./model.ts";

export const GIT_PATH = /^\/(.+?)(?:\.git)?\/(info\/refs|git-upload-pack)$/;

const html = (title: string, status: number): Response => bytes(`<title>${title}</title>`, "text/html", status);

/** Git's smart HTTP protocol, read-only. A former path is served as it is, with no redirect. */
export async function answerGit(call: Call): Promise<Response> {
  const [, path = "", service] = GIT_PATH.exec(call.logged.path) ?? [];
  const found = call.site.model.findProject(path);
  if (!found && call.caller === "member") return text("The project you were looking for could not be found.", 404);
  if (!found || call.caller === "bad-token" || !mayRead(call, found.project, found.project.repositoryAccess))
    return text("HTTP Basic: Access denied.", 401, { "www-authenticate": 'Basic realm="GitLab"' });
  const { project } = found;
  const protocol = call.headers["git-protocol"]?.toString();
  if (service === "git-upload-pack") {
    // The answer is streamed, so git's own error arrives in it, after a 200.
    const result = await uploadPack(project.gitDirectory(), call.body, protocol).catch(({ stdout }) => stdout);
    return bytes(result, "application/x-git-upload-pack-result");
  }
  const refs = await advertiseRefs(project.gitDirectory(), protocol);
  return bytes(Buffer.concat([Buffer.from(SERVICE_HEADER), refs]), "application/x-git-upload-pack-advertisement");
}

function file(call: Call, content: Content | undefined): Response {
  return content === undefined ? html("Not Found", 404) : redirectToStorage(call, content);
}

/** What a link's `direct_asset_url` gives. For another host that is a page which warns of leaving. */
function directAsset({ site }: Call, project: Project, tag = "", name = ""): Response {
  const link = project.releases.get(tag)?.links.find((candidate) => candidate.name === name);
  if (!link) return html("Not Found", 404);
  return link.url.startsWith(`${site.model.url}/`) ? redirect(link.url, 302) : html("You are being redirected", 200);
}

const ROUTES: [RegExp, (call: Call, project: Project, ...params: string[]) => Response][] = [
  [/^\/-\/project\/(\d+)\/uploads\/(.+)$/, (call, { uploads }, key = "") => file(call, uploads.get(key)?.content)],
  [/^\/(.+)\/-\/releases\/([^/]+)\/downloads\/(.+)$/, directAsset],
  [
    /^\/(.+)\/-\/jobs\/(\d+)\/artifacts\/raw\/(.+)$/,
    (call, { artifacts }, job, path) => file(call, artifacts.get(`${job}/${path}`)),
  ],
  [
    /^\/(.+)\/uploads\/(.+)$/,
    (call, { uploads }, key = "") => file(call, uploads.get(key)?.isLegacy ? uploads.get(key)?.content : undefined),
  ],
];

/** No token opens a web address. Whatever nobody may see, there or not, leads to the sign-in page. */
export function answerWeb(given: Call): Response {
  const call: Call = { ...given, caller: "anonymous" };
  const { model } = call.site;
  if (call.logged.path === "/users/sign_in") return html("Sign in", 200);
  for (const [pattern, handle] of ROUTES) {
    const [idOrPath, ...params] = pattern.exec(call.logged.path)?.slice(1).map(decodeURIComponent) ?? [];
    const found = idOrPath && model.findProject(idOrPath);
    if (!found || !mayRead(call, found.project)) continue;
    if (found.moved) return redirect(found.project.url + call.logged.path.slice(1 + idOrPath.length), 301);
    return handle(call, found.project, ...params);
  }
  return redirect(`${model.url}/users/sign_in`, 302);
}
