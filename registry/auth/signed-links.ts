import type { Partition } from "../ports/partition.ts";
import type { UrlSigner } from "./url-signer.ts";

const LINK_FIELDS = new Set(["location", "download_url", "shasums_url", "shasums_signature_url", "url"]);

/** Signs the links in an answer that lead to this registry. A signature counts only on a route that serves a file. */
export async function withSignedLinks(answer: Response, signer: UrlSigner, partition: Partition): Promise<Response> {
  const { baseUrl } = partition.catalog();

  async function signed(link: string): Promise<string> {
    if (!link.startsWith(`${baseUrl}/v1/`) || link.includes("?")) return link;
    // After `//` comes a folder within a module's archive, which the client cuts off before it asks.
    const [path = ""] = link.slice(baseUrl.length).split("//");
    return `${link}?${await signer.sign(partition.ports.isPrivate ? "private" : "public", path)}`;
  }

  async function signFields(value: unknown): Promise<void> {
    if (typeof value !== "object" || value === null) return;
    for (const [field, child] of Object.entries(value)) {
      if (typeof child !== "string") await signFields(child);
      else if (LINK_FIELDS.has(field)) Object.assign(value, { [field]: await signed(child) });
    }
  }

  const { status } = answer;
  const headers = new Headers(answer.headers);
  const document = status === 200 ? ((await answer.json()) as { location?: string }) : undefined;
  await signFields(document);
  const location = headers.get("x-terraform-get");
  if (location) headers.set("x-terraform-get", document?.location ?? (await signed(location)));
  return new Response(document && JSON.stringify(document), { status, headers });
}
