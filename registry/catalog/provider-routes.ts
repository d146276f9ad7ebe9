import { type Context, Hono } from "hono";
import { canonicalVersion } from "../domain/version.ts";
import { type Document, jsonDocument } from "../http/answer.ts";
import type { AppContext } from "../http/app-context.ts";
import { providerParam } from "../http/params.ts";
import type { Catalog } from "./catalog.ts";
import {
  authorSignatureDocument,
  countersignatureDocument,
  countersignedChecksumsDocument,
  providerDetailsDocument,
  providerVersionsDocument,
} from "./documents.ts";
import { listProvider } from "./list-provider.ts";
import { downloadOf, findRelease, type ServedRelease } from "./resolve-provider.ts";

/** https://opentofu.org/docs/internals/provider-registry-protocol/ */
export function providerRoutes(app: AppContext): Hono {
  const routes = new Hono();

  function route(path: string, produce: (catalog: Catalog, context: Context) => Promise<Document>): void {
    routes.get(`/:namespace/:name${path}`, (context) =>
      app.answers.respond(context, async () => produce(await app.catalog(), context)),
    );
  }

  function releaseRoute(
    path: string,
    produce: (release: ServedRelease, catalog: Catalog, context: Context) => Document | Promise<Document>,
  ): void {
    route(`/:version${path}`, async (catalog, context) =>
      produce(await findRelease(catalog, providerParam(context), context.req.param("version") ?? ""), catalog, context),
    );
  }

  async function listingDocument(catalog: Catalog, context: Context): Promise<Document> {
    const address = providerParam(context);
    const listing = await listProvider(catalog, address);
    const wanted = context.req.param("version");
    if (wanted === "versions") return providerVersionsDocument(listing);
    return providerDetailsDocument(address, listing, wanted && (canonicalVersion(wanted) ?? wanted));
  }

  // One route takes `versions` and a version alike: two would overlap, which slows Hono's router.
  route("/:version", listingDocument);
  route("", listingDocument);
  releaseRoute("/download/:os/:arch", async (release, catalog, { req }) =>
    jsonDocument(await downloadOf(catalog, release, req.param("os") ?? "", req.param("arch") ?? "")),
  );
  releaseRoute("/countersigned/SHA256SUMS", countersignedChecksumsDocument);
  releaseRoute("/countersigned/SHA256SUMS.sig", (release, catalog) => countersignatureDocument(catalog, release));
  releaseRoute("/SHA256SUMS.sig", authorSignatureDocument);
  return routes;
}
