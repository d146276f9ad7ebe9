import { LRUCache } from "lru-cache";
import { gitCommand, VERSION_2 } from "../../../registry/domain/git/protocol.ts";
import { describeUrl, GONE_STATUSES, isFailure, SourceError } from "../errors.ts";
import { bodyOf } from "../exchange.ts";
import type { GitListing, GitLook } from "../source.ts";
import type { Auth, Connection, HostRequest, Transport } from "../transport.ts";
import { type Dialect, isStaticListing, parseAdvertisement, parseTagListing } from "./packets.ts";

const REMEMBERED_REPOSITORIES = 10_000;

/** How a repository answered its last listing, and so how to fetch from it. */
interface Route {
  dialect: Dialect;
  /** After redirects. Some hosts redirect only `info/refs`. */
  url: string;
}

interface HostMemory {
  routes: LRUCache<string, Route>;
  /** The first guess for another of its repositories. */
  usual: Dialect;
}

const memories = new WeakMap<Connection, HostMemory>();

function memoryOf({ connection }: Transport): HostMemory {
  const memory = memories.get(connection) ?? { routes: new LRUCache({ max: REMEMBERED_REPOSITORIES }), usual: "sha1" };
  memories.set(connection, memory);
  return memory;
}

export function routeTo(transport: Transport, url: string): Route {
  const { routes, usual } = memoryOf(transport);
  return routes.get(url) ?? { dialect: usual, url };
}

/** The host serves a repository as static files, over git's "dumb" protocol. */
export class StaticHost extends SourceError {
  constructor(url: string) {
    super(
      "refused",
      `${describeUrl(url)} is served as static files, from which no single commit can be fetched and checked. Serve it with \`git http-backend\`, or upload its versions with \`publish module --all-tags\`.`,
    );
  }
}

function refusalIn({ status, ok }: Response, url: string): "denied" | "missing" | undefined {
  if (status === 401) return "denied";
  if (GONE_STATUSES.includes(status)) return "missing";
  if (!ok) throw new SourceError("refused", `${describeUrl(url)} answered ${status}.`);
  return undefined;
}

const incomplete = (url: string): SourceError =>
  new SourceError("flaky", `${describeUrl(url)} gave an incomplete list of tags.`);

export interface RefQuery {
  /** The repository's. */
  url: string;
  /** Such as "refs/tags/". */
  folder: string;
  auth?: Auth;
  /** The host answers `ls-refs` for every repository that it has. */
  isUniform?: boolean;
}

/** Lists refs in one request, and finds out how to ask where that fails. */
export async function listRefs(transport: Transport, { url, folder, auth, isUniform }: RefQuery): Promise<GitLook> {
  let [current, movedTo]: [string, string?] = [url];

  function requestFor(path: string): HostRequest {
    const onRedirect: HostRequest["onRedirect"] = ({ origin, pathname }, isPermanent) => {
      const target = /^(.*)\/(git-upload-pack|info\/refs)$/.exec(origin + pathname)?.[1];
      if (isPermanent && current === (movedTo ?? url)) movedTo = target ?? movedTo;
      current = target ?? current;
    };
    return { url: `${current}/${path}`, resource: "web", auth, onRedirect };
  }

  // https://git-scm.com/docs/protocol-v2#_ls_refs
  function ask(dialect: Dialect, attempts?: number): Promise<GitListing> {
    const { path, headers, body } = gitCommand("ls-refs", ["peel", `ref-prefix ${folder}`], dialect === "sha256");
    const request = { ...requestFor(path), method: "POST", headers, body, attempts };
    return transport.send(request, async (response) => {
      const listing = refusalIn(response, request.url) ?? parseTagListing(await bodyOf(response), folder);
      if (listing) return listing;
      throw incomplete(request.url);
    });
  }

  // https://git-scm.com/docs/http-protocol#_discovering_references
  function discover(): Promise<{ dialect?: Dialect; tags?: GitListing }> {
    const request = { ...requestFor("info/refs?service=git-upload-pack"), headers: VERSION_2 };
    return transport.send(request, async (response) => {
      const refusal = refusalIn(response, request.url);
      if (refusal) return { tags: refusal };
      const body = await bodyOf(response);
      if (isStaticListing(body)) throw new StaticHost(url);
      const advertised = parseAdvertisement(body, folder);
      if (advertised) return advertised;
      const isPage = response.headers.get("content-type")?.startsWith("text/html");
      throw isPage ? transport.signInRequired(request.url) : incomplete(request.url);
    });
  }

  if (isUniform) return { tags: await ask("sha1"), movedTo };
  let { dialect } = routeTo(transport, url);
  let tags =
    dialect === "version-0"
      ? undefined
      : await ask(dialect, 1).catch((error: unknown) => {
          if (!isFailure(error, "refused", "flaky", "unreachable")) throw error;
        });
  // A host may have a repository, and no route for that request.
  if (!tags || tags === "missing") {
    [current, movedTo] = [url, undefined];
    const found = await discover();
    dialect = found.dialect ?? dialect;
    tags = found.tags ?? (await ask(dialect));
  }
  if (Array.isArray(tags)) {
    const memory = memoryOf(transport);
    for (const name of [url, movedTo ?? url]) memory.routes.set(name, { dialect, url: current });
    memory.usual = dialect === "version-0" ? dialect : "sha1";
  }
  return { tags, movedTo };
}
