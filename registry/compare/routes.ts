import * as z from "zod";
import { describePackage } from "../catalog/describe-package.ts";
import { docsVisitorOf } from "../docs/docs-visitor.ts";
import { packageDocs } from "../docs/package-docs.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { SECOND } from "../domain/time.ts";
import { addressParam } from "../http/params.ts";
import { readQuery } from "../http/request-body.ts";
import { API_PATH, type Operation, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import { compareNamed } from "./compare-versions.ts";
import { comparisonSchema } from "./comparison.ts";

/** Stated in docs/using/upgrading.md. */
const WAITS_FOR_DOCS = 20 * SECOND;

const version = z.string().describe("A version that installs, such as 1.2.3, or latest.");
const query = z.object({ from: version, to: version });

function compareRoute(target: Address["kind"], id: string, summary: string): Route {
  const api: Operation = { id, summary, query, answers: { 200: ["What changed.", comparisonSchema] } };
  return route(
    `GET ${API_PATH}/${target}s/${PACKAGE_PARAMS[target]}/compare`,
    { target, permission: "read", isPartitioned: true, isCompressed: true, api },
    async (context, call) => {
      const { partition } = call;
      const { address, versions } = await describePackage(partition.catalog(), addressParam(context, target));
      const docs = packageDocs(partition, address, docsVisitorOf(context, call));
      const compared = { name: formatAddress(address), address, versions };
      return context.json(
        await compareNamed(compared, readQuery(context, query), (one) => docs.wait(one, WAITS_FOR_DOCS)),
      );
    },
  );
}

export const COMPARE_ROUTES = [
  compareRoute("provider", "compareProviderVersions", "The resources and data sources that a version adds and removes"),
  compareRoute(
    "module",
    "compareModuleVersions",
    "What changed between two versions, and whether that breaks a caller",
  ),
];
