import type { Address } from "../domain/address.ts";
import { addressParam } from "../http/params.ts";
import { API_PATH, type Operation, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";
import { packageStatus } from "./package-status.ts";
import { packageStatusSchema } from "./status-schema.ts";
export function statusIn({ ports, catalog }: Partition, address: Address): ReturnType<typeof packageStatus> {
  const { index, policy } = catalog();
  return packageStatus({ ...ports, index, policy }, address);
}

function statusRoute(target: Address["kind"], id: string): Route {
  const api: Operation = {
    id,
    summary: "When a package was last checked, and why each of its tags is or is not listed",
    answers: { 200: ["Its status.", packageStatusSchema] },
  };
  return route(
    `GET ${API_PATH}/${target}s/${PACKAGE_PARAMS[target]}/status`,
    { target, permission: "read", isPartitioned: true, api },
    async (context, { partition }) => context.json(await statusIn(partition, addressParam(context, target))),
  );
}

export const STATUS_ROUTES = [statusRoute("provider", "getProviderStatus"), statusRoute("module", "getModuleStatus")];
