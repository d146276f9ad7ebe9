import type { Address } from "../../registry/domain/address.ts";
import { readAll } from "../../registry/domain/bytes.ts";
import { unlessThrown } from "../../registry/domain/errors.ts";
import { checked, parseJson } from "../../registry/domain/json-file.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { passed } from "../../registry/domain/steps.ts";
import { discoverySchema } from "../../registry/net/documents.ts";
import { SERVICE_IDS } from "../../registry/net/registry-client.ts";
import { Remote, type Reply, unlessMissingThere } from "../../registry/net/remote.ts";
import { type Diagnosis, OTHER_SITE } from "./diagnosis.ts";

interface Document {
  url: URL;
  services: Record<string, unknown>;
}

async function documentIn({ url, headers, body }: Reply): Promise<Document> {
  const type = headers.get("content-type")?.split(";")[0]?.trim() ?? "no type";
  const where = url.origin + url.pathname;
  if (type !== "application/json") {
    const remedy = type === "text/html" ? OTHER_SITE : "Set that type in the web server.";
    throw new Error(`${where} is served as ${type}, and clients insist on application/json. ${remedy}`);
  }
  const bytes = await readAll(body, MIB, where);
  const services = unlessThrown(() => checked(discoverySchema, parseJson(bytes)));
  if (services) return { url, services };
  throw new Error(`${where} is not a JSON object. It should look like {"providers.v1": "/v1/providers/"}.`);
}

async function fetchDocument(diagnosis: Diagnosis, url: URL, token: string | undefined): Promise<Document> {
  const { host, outbound } = diagnosis;
  let isConnected = false;
  const remote = new Remote({
    credentials: token === undefined ? undefined : { origin: url.origin, token },
    async outbound(hop, request) {
      const response = await outbound(hop, request);
      if (!isConnected) diagnosis.show(passed("tls", `${host} answers, with a certificate that is trusted here.`));
      isConnected = true;
      return response;
    },
  });
  const document = await remote.document(url, documentIn, true).catch(unlessMissingThere);
  if (document) return document;
  throw new Error(`${url} answered 404. Check the host name, and that a proxy passes this path on to the registry.`);
}

/** The URL of the service for that kind of package, or with none of whichever the host has. */
export async function discoverService(
  diagnosis: Diagnosis,
  token: string | undefined,
  wanted: Address["kind"] | undefined,
): Promise<{ kind: Address["kind"]; url: URL }> {
  diagnosis.step = "discovery";
  const { host, settings } = diagnosis;
  const block = settings.hosts.find((candidate) => candidate.host === host);
  const usual = new URL(`https://${host}/.well-known/terraform.json`);
  const { url: base, services } = block ? { ...block, url: usual } : await fetchDocument(diagnosis, usual, token);
  diagnosis.offersLogin = "login.v1" in services;
  const source = block ? `The host block in ${block.place}, which replaces discovery,` : "The discovery document";
  const kinds = wanted ? [wanted] : (["provider", "module"] as const);
  const offered = kinds.flatMap((kind) => {
    const link = services[SERVICE_IDS[kind]];
    return typeof link === "string" && URL.canParse(link, base) ? [{ kind, url: new URL(link, base) }] : [];
  });
  const [first] = offered;
  const ids = kinds.map((kind) => SERVICE_IDS[kind]).join(" or ");
  if (!first) throw new Error(`${source} names no ${ids}. Add it, or use the host that serves them.`);
  for (const { kind, url } of offered) {
    if (url.username) throw new Error(`${source} has a user name in ${SERVICE_IDS[kind]}. Remove it.`);
    // Module requests add the slash themselves.
    if (kind === "provider" && !url.pathname.endsWith("/")) {
      throw new Error(`${source} gives ${url} for providers, so clients drop its last segment. End it with "/".`);
    }
  }
  diagnosis.servicesHost = first.url.host;
  diagnosis.pass(`${source} names ${offered.map(({ url }) => url.href).join(" and ")}`);
  return first;
}
