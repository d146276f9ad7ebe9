import type { Context } from "hono";
import type { Address } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { canonicalVersion } from "../domain/version.ts";
import { type Document, jsonDocument } from "../http/answer.ts";
import { addressParam, param, versionParam } from "../http/params.ts";
import { noteDownload } from "../http/request-notes.ts";
import { type Call, type Handler, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import type { Catalog } from "../ports/partition.ts";
import { FILES_PATH, MODULES_PATH, PROVIDERS_PATH } from "./catalog.ts";
import { explainInvalidFile } from "./client-notices.ts";
import {
  authorSignature,
  countersignature,
  countersignedChecksums,
  DISCOVERY_PATH,
  detailsDocument,
  discoveryDocument,
  moduleVersionsDocument,
  providerVersionsDocument,
  sendModuleLocation,
} from "./documents.ts";
import { sendKeptFile } from "./kept-file.ts";
import { listProvider } from "./list-provider.ts";
import { listModule, moduleLocation } from "./resolve-module.ts";
import { downloadOf, findRelease, type ServedRelease } from "./resolve-provider.ts";
import { callForReviewer, isReviewing } from "./review.ts";

/** Asked when this registry lacks what a route is about. Undefined if it has nothing either. */
export type Fallback = (
  context: Context,
  call: Call,
  address: Address,
  wanted: "listing" | "download",
) => Promise<Response | undefined>;

const PROVIDER = `${PROVIDERS_PATH}/${PACKAGE_PARAMS.provider}`;
const MODULE = `${MODULES_PATH}/${PACKAGE_PARAMS.module}`;

/** The version in a listing's path: "versions", a version in its canonical spelling, or undefined for the latest. */
function wantedVersion({ req }: Context): string | undefined {
  const wanted = req.param("version");
  return wanted && (canonicalVersion(wanted) ?? wanted);
}

const providerListing: Handler = (context, { partition, cached }) =>
  cached(async () => {
    const [address, wanted] = [addressParam(context, "provider"), wantedVersion(context)];
    const listing = await listProvider(partition.catalog(), address);
    if (wanted === "versions") return providerVersionsDocument(listing);
    const entries = listing.versions.map(({ entry }) => entry);
    return detailsDocument(address, listing.source, entries, wanted);
  });

const moduleListing: Handler = (context, { partition, cached }) =>
  cached(async () => {
    const [address, wanted] = [addressParam(context, "module"), wantedVersion(context)];
    const module = await listModule(partition.catalog(), address);
    if (wanted === "versions") return moduleVersionsDocument(module);
    return detailsDocument(address, module.source, module.versions, wanted);
  });

const moduleDownload: Handler = (context, { partition, cached }) =>
  sendModuleLocation(
    context,
    async () => {
      const [address, spelling] = [addressParam(context, "module"), param(context, "version")];
      const location = await moduleLocation(partition.catalog(), address, spelling);
      noteDownload(context, address, versionParam(spelling));
      return location;
    },
    cached,
  );

function ofRelease(
  produce: (release: ServedRelease, catalog: Catalog, context: Context) => Document | Promise<Document>,
): Handler {
  return (context, { partition, cached }) =>
    cached(async () => {
      const catalog = partition.catalog();
      const release = await findRelease(catalog, addressParam(context, "provider"), param(context, "version"));
      return produce(release, catalog, context);
    });
}

function forReviewers(kind: Address["kind"], wanted: "listing" | "download", handle: Handler): Handler {
  return (context, call) => {
    const address = (call.principal || call.isSigned) && addressParam(context, kind);
    if (!address || !isReviewing(call, address, wanted)) return handle(context, call);
    return callForReviewer(context, call, address).then((reviewing) => handle(context, reviewing));
  };
}

const releaseFile: typeof ofRelease = (produce) => forReviewers("provider", "download", ofRelease(produce));

const providerDownload = ofRelease(async (release, catalog, context) => {
  const download = await downloadOf(catalog, release, param(context, "os"), param(context, "arch"));
  noteDownload(context, release.address, release.record.version);
  return jsonDocument(download);
});

/**
 * https://opentofu.org/docs/internals/provider-registry-protocol/
 * https://opentofu.org/docs/internals/module-registry-protocol/
 */
export function protocolRoutes(fallback: Fallback, hasLogin: boolean): Route[] {
  function packageRoute(kind: Address["kind"], path: string, wanted: "listing" | "download", handle: Handler): Route {
    const links = wanted === "download" ? "names-files" : undefined;
    return route(
      `GET ${path}`,
      { target: kind, permission: "read", isPartitioned: true, links },
      async (context, call) => {
        try {
          return await forReviewers(kind, wanted, handle)(context, call);
        } catch (error) {
          const isMissing = error instanceof RegistryError && error.code === "not-found";
          const answer = isMissing && (await fallback(context, call, addressParam(context, kind), wanted));
          if (answer) return answer;
          if (context.req.param("version") === "versions") return explainInvalidFile(context, kind, error);
          throw error;
        }
      },
    );
  }
  const file = { target: "provider", permission: "read", isPartitioned: true, links: "file" } as const;

  return [
    route(
      `GET ${DISCOVERY_PATH}`,
      { target: "registry", permission: "none", isPartitioned: true },
      (_, { partition, cached }) => cached(async () => discoveryDocument(partition.catalog().baseUrl, { hasLogin })),
    ),
    // One route takes `versions` and a version alike: two would overlap, which Hono's fast router does not allow.
    packageRoute("provider", `${PROVIDER}/:version`, "listing", providerListing),
    packageRoute("provider", PROVIDER, "listing", providerListing),
    packageRoute("provider", `${PROVIDER}/:version/download/:os/:arch`, "download", providerDownload),
    route(`GET ${PROVIDER}/:version/countersigned/SHA256SUMS`, file, releaseFile(countersignedChecksums)),
    route(`GET ${PROVIDER}/:version/countersigned/SHA256SUMS.sig`, file, releaseFile(countersignature)),
    route(`GET ${PROVIDER}/:version/SHA256SUMS.sig`, file, releaseFile(authorSignature)),
    packageRoute("module", `${MODULE}/:version`, "listing", moduleListing),
    packageRoute("module", MODULE, "listing", moduleListing),
    packageRoute("module", `${MODULE}/:version/download`, "download", moduleDownload),
    // The file's name is only for clients, which go by its extension.
    route(`GET ${FILES_PATH}/:sha256/:name`, { ...file, target: "registry" }, sendKeptFile),
  ];
}
