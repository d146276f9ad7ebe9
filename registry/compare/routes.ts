import type { Context } from "hono";
import * as z from "zod";
import { describePackage } from "../catalog/describe-package.ts";
import { docsVisitorOf } from "../docs/docs-visitor.ts";
import { packageDocs } from "../docs/package-docs.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { SECOND } from "../domain/time.ts";
import { addressParam } from "../http/params.ts";
import { readQuery } from "../http/request-body.ts";
import { API_PATH, type Call, type Operation, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import { compareNamed } from "./compare-versions.ts";
import { type Comparison, comparisonSchema } from "./comparison.ts";

/** Stated in docs/using/upgrading.md. */
const WAITS_FOR_DOCS = 20 * SECOND;

const version = z.string().describe("A version that installs, such as 1.2.3, or latest.");
const query = z.object({ from: version, to: version });

const SUMMARIES = {
  provider: "The resources and data sources that a version adds and removes",
  module: "What changed between two versions, and whether that breaks a caller",
};

/** Undefined for an address that no upstream answers for. `milliseconds` is how long to wait for docs. */
export type CompareIfMirrored = (
  request: { context: Context; call: Call; address: Address },
  asked: z.infer<typeof query>,
  milliseconds: number,
) => Promise<Comparison | undefined>;

function compareRoute(ifMirrored: CompareIfMirrored, target: Address["kind"], id: string, under = ""): Route {
  const summary = SUMMARIES[target];
  const api: Operation = { id, summary, query, answers: { 200: ["What changed.", comparisonSchema] } };
  return route(
    `GET ${API_PATH}${under}/${target}s/${PACKAGE_PARAMS[target]}/compare`,
    { target, permission: "read", isPartitioned: under ? undefined : true, mayRestrict: true, isCompressed: true, api },
    async (context, call) => {
      const [{ partition }, named, asked] = [call, addressParam(context, target), readQuery(context, query)];
      const mirrored = await ifMirrored({ context, call, address: named }, asked, WAITS_FOR_DOCS);
      if (mirrored) return context.json(mirrored);
      const { address, versions } = await describePackage(partition.catalog(), named);
      const docs = packageDocs(partition, address, docsVisitorOf(context, call));
      const compared = { name: formatAddress(address), address, versions };
      return context.json(await compareNamed(compared, asked, (one) => docs.wait(one, WAITS_FOR_DOCS)));
    },
  );
}

export function compareRoutes(mirrored: CompareIfMirrored): Route[] {
  return [
    compareRoute(mirrored, "provider", "compareProviderVersions"),
    compareRoute(mirrored, "module", "compareModuleVersions"),
    compareRoute(mirrored, "provider", "compareMirroredProviderVersions", "/mirror/:host"),
    compareRoute(mirrored, "module", "compareMirroredModuleVersions", "/mirror/:host"),
  ];
}
