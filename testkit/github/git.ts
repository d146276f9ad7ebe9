import { advertiseRefs, packets, SERVICE_HEADER, uploadPack } from "../git/serve.ts";
import { bytes, text } from "../replies.ts";
import { type App, hasToken, type RouteContext, type Site } from "./context.ts";
import { Repository } from "./repository.ts";
import { findWebRepo } from "./web.ts";

const unauthorized = () => text("Repository not found.", 401, { "www-authenticate": 'Basic realm="GitHub"' });

/** Git's smart HTTP protocol and Git LFS, read-only. */
export function addGitRoutes(app: App, site: Site): void {
  const find = (c: RouteContext) =>
    c.env.caller === "bad-credentials" || (!hasToken(c) && (site.throttlesGit || site.privateMode))
      ? unauthorized()
      : findWebRepo(c, site, () => (hasToken(c) ? text("Repository not found.", 404) : unauthorized()));

  app.get("/:owner/:repo/info/refs", async (c) => {
    const repo = find(c);
    if (!(repo instanceof Repository)) return repo;
    if (c.req.query("service") !== "git-upload-pack") return text("Only git-upload-pack is served.", 403);
    const protocol = c.req.header("git-protocol");
    const directory = repo.gitDirectory();
    const advertisement = directory
      ? await advertiseRefs(directory, protocol)
      : Buffer.from(advertiseFromMemory(repo, protocol));
    const body = Buffer.concat([Buffer.from(SERVICE_HEADER), advertisement]);
    return bytes(body, "application/x-git-upload-pack-advertisement");
  });

  app.post("/:owner/:repo/info/lfs/objects/batch", (c) => {
    const repo = find(c);
    if (!(repo instanceof Repository)) return repo;
    const objects = JSON.parse(c.env.body.toString()).objects.map(({ oid, size }: { oid: string; size: number }) =>
      repo.lfsObjects.has(oid)
        ? { oid, size, actions: { download: { href: `${site.storageUrl}/lfs/${repo.id}/${oid}` } } }
        : { oid, size, error: { code: 404, message: "Object does not exist on the server" } },
    );
    return bytes(Buffer.from(JSON.stringify({ objects })), "application/vnd.git-lfs+json");
  });

  app.post("/:owner/:repo/git-upload-pack", async (c) => {
    const repo = find(c);
    if (!(repo instanceof Repository)) return repo;
    if (c.req.header("content-type") !== "application/x-git-upload-pack-request") {
      return text("Unsupported Media Type", 415);
    }
    const options = { input: c.env.body, protocol: c.req.header("git-protocol") };
    try {
      const directory = options.input.includes("command=fetch") ? repo.contentDirectory() : repo.gitDirectory();
      const result = directory
        ? await uploadPack(directory, options.input, options.protocol)
        : listRefsFromMemory(repo, options.input, options.protocol);
      return bytes(result, "application/x-git-upload-pack-result");
    } catch (error) {
      return text(String(error), 400);
    }
  });
}

function refsOf(repo: Repository): { name: string; sha: string }[] {
  const head = repo.head();
  if (!head) return [];
  const tags = repo.tags().map(({ name, commit }) => ({ name: `refs/tags/${name}`, sha: commit.sha }));
  tags.sort((a, b) => (a.name < b.name ? -1 : 1));
  return [{ name: "HEAD", sha: head.sha }, { name: "refs/heads/main", sha: head.sha }, ...tags];
}

function advertiseFromMemory(repo: Repository, protocol = ""): string {
  if (protocol.includes("version=2")) return packets(["version 2", "ls-refs", "object-format=sha1"]);
  const capabilities = "\0symref=HEAD:refs/heads/main";
  return packets(refsOf(repo).map(({ name, sha }) => `${sha} ${name}${name === "HEAD" ? capabilities : ""}`));
}

function listRefsFromMemory(repo: Repository, request: Buffer, protocol = ""): string {
  const lines = readPackets(request);
  if (!protocol.includes("version=2") || !lines.includes("command=ls-refs")) {
    throw new Error("A light repository answers only protocol v2's ls-refs");
  }
  const prefixes = lines.flatMap((line) => /^ref-prefix (.*)$/.exec(line)?.[1] ?? []);
  const refs = refsOf(repo).filter(({ name }) => prefixes.length === 0 || prefixes.some((p) => name.startsWith(p)));
  const symref = lines.includes("symrefs") ? " symref-target:refs/heads/main" : "";
  return packets(refs.map(({ name, sha }) => `${sha} ${name}${name === "HEAD" ? symref : ""}`));
}

function readPackets(body: Buffer): string[] {
  const lines: string[] = [];
  for (let offset = 0; offset < body.length; ) {
    const length = Number.parseInt(body.toString("latin1", offset, offset + 4), 16);
    if (Number.isNaN(length) || offset + length > body.length) throw new Error("Bad packet length");
    if (length > 4) lines.push(body.toString("utf8", offset + 4, offset + length).replace(/\n$/, ""));
    offset += Math.max(4, length);
  }
  return lines;
}
