import type { Context } from "hono";
import type { Address } from "../domain/address.ts";
import { jsonDocument, sendDocument } from "../http/answer.ts";
import { addressParam, param, versionParam } from "../http/params.ts";
import { type Declaration, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import type { Catalog } from "../ports/partition.ts";
import { moduleDownload, moduleListing, providerDownload, providerListing } from "./fall-back.ts";
import type { Mirror } from "./mirror.ts";
import { MIRROR_PATH } from "./paths.ts";
import { hostParam, networkMirrorRoutes } from "./provider-routes.ts";
import { pullArchive } from "./pull-module.ts";
import { sendMirroredFile } from "./responses.ts";
import type { Upstream } from "./upstream.ts";
/** The two registry protocols for one host, which a `host` block, `providers lock` and bundles use, and the network mirror. */
export function mirrorRoutes(openMirror: () => Mirror): Route[] {
  function hostRoute<Kind extends Address["kind"]>(
    kind: Kind,
    path: string,
    links: Declaration["links"],
    handle: (
      context: Context,
      upstream: Upstream,
      address: Address & { kind: Kind },
      catalog: Catalog,
    ) => Promise<Response>,
  ): Route {
    const request = `GET ${MIRROR_PATH}/:host/${kind}s/${PACKAGE_PARAMS[kind]}${path}` as const;
    return route(request, { target: kind, permission: "read", links }, async (context, { partition }) => {
      const [host, address] = [hostParam(context), addressParam(context, kind)];
      return handle(context, await openMirror().upstreamAt(host, address), address, partition.catalog());
    });
  }
  const versionOf = ({ req }: Context): string => versionParam(req.param("version"));

  // Where two match, the first answers.
  return [
    hostRoute("module", "/versions", undefined, (_, upstream, address) => moduleListing(upstream, address, "versions")),
    hostRoute("module", "/:version/download", "names-files", (context, upstream, address, catalog) =>
      moduleDownload(context, catalog, upstream, address, versionOf(context)),
    ),
    hostRoute("module", "/:version/:file{archive\\.[a-z.]+}", "file", async (context, upstream, address) => {
      const sha256 = await pullArchive(upstream, address, versionOf(context), param(context, "file"));
      return sendMirroredFile(context, upstream.store, sha256);
    }),
    hostRoute("provider", "/versions", undefined, async (_, upstream, address) =>
      sendDocument(await providerListing(upstream, address, "versions")),
    ),
    hostRoute(
      "provider",
      "/:version/download/:os/:arch",
      "names-files",
      async (context, upstream, address, catalog) => {
        const build: [string, string, string] = [versionOf(context), param(context, "os"), param(context, "arch")];
        return sendDocument(jsonDocument(await providerDownload(catalog, upstream, address, build)));
      },
    ),
    ...networkMirrorRoutes(openMirror),
  ];
}
