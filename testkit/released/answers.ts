import { sha256 } from "../sha256.ts";

export const PUBLIC_URL = "https://registry.example.test";
export const LOOPBACK_ORIGIN = /http:\/\/127\.0\.0\.1:\d+/g;

/** The headers that each caller sends, by the caller's name. */
export type Callers = Record<string, Record<string, string>>;

export interface Question {
  path: string;
  /** Default: nobody. */
  caller?: string;
}

export interface Answer extends Question {
  status: number;
  /** Of a success. */
  body?: unknown;
  /** The SHA-256 of each file that the body links to at the registry, by the link's field. */
  files?: Record<string, string>;
}

const LINKS = ["download_url", "shasums_url", "shasums_signature_url", "location"];

/** Replaces what differs between two runs: ports, and the query that signs a private link. */
function comparable(json: string) {
  return JSON.parse(
    json.replaceAll(LOOPBACK_ORIGIN, "http://loopback").replaceAll(/\b(expires|signature)=[\w-]+/g, "$1=…"),
  );
}

/** Asks the registry at `url`, and downloads what its answer links to, as a client would. */
export async function ask(url: string, callers: Callers, { path, caller }: Question): Promise<Answer> {
  const get = (target: string, headers = {}) => fetch(url + target, { headers: { ...headers, connection: "close" } });
  const response = await get(path, caller && callers[caller]);
  const bytes = Buffer.from(await response.arrayBuffer());
  const answer = { path, ...(caller && { caller }), status: response.status };
  if (!response.ok) return answer;
  if (!response.headers.get("content-type")?.includes("json")) return { ...answer, files: { body: sha256(bytes) } };

  const [body, files] = [JSON.parse(String(bytes)), {} as Record<string, string>];
  for (const field of LINKS.filter((name) => body[name])) {
    const { origin, pathname, search } = new URL(body[field], PUBLIC_URL + path);
    // A countersignature is made anew, with the time in it.
    if (origin !== PUBLIC_URL || pathname.endsWith("/countersigned/SHA256SUMS.sig")) continue;
    // Two slashes start a module's folder within its archive.
    const file = await get(pathname.split("//")[0] + search);
    if (!file.ok) throw new Error(`${pathname}, which ${path} links to, answers ${file.status}.`);
    files[field] = sha256(new Uint8Array(await file.arrayBuffer()));
  }
  return { ...answer, body: comparable(String(bytes)), ...(Object.keys(files).length > 0 && { files }) };
}
