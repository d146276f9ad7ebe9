import * as z from "zod";
import type { Partitions } from "../auth/partitions.ts";
import { parseName } from "../domain/address.ts";
import { param } from "../http/params.ts";
import { API_PATH, type Route, route } from "../http/route.ts";
import { shows, visiblePackages } from "./visible-packages.ts";

export const namespacePackagesSchema = z.object({ packages: z.array(z.string()) });

/** From the tree's index. Search follows that with a delay, and so may lack a package. */
export function namespacePackagesRoute(partitions: Partitions): Route {
  return route(
    `GET ${API_PATH}/namespaces/:namespace/packages`,
    {
      target: "namespace",
      permission: "read",
      isFiltered: true,
      mayRestrict: true,
      api: {
        id: "listNamespacePackages",
        summary: "The addresses of a namespace's packages that the caller may read",
        answers: { 200: ["In order.", namespacePackagesSchema] },
      },
    },
    async (context, { principal }) => {
      const namespace = parseName(param(context, "namespace"), "namespace");
      const isPrivate = await partitions.privacy.has(namespace);
      const packages = new Set<string>();
      for (const view of await partitions.viewsFor(principal)) {
        if (isPrivate && !view.partition.ports.isPrivate) continue;
        for (const { address } of await visiblePackages({ ...view, within: [namespace] }))
          if (shows(view, address)) packages.add(address);
      }
      return context.json({ packages: [...packages].sort() }, 200, { "cache-control": "private, no-cache" });
    },
  );
}
