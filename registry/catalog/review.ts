import type { Context } from "hono";
import { covers, hasScope, type Target } from "../domain/access/grants.ts";
import type { Address } from "../domain/address.ts";
import { sendFormOf } from "../http/answer.ts";
import type { Call } from "../http/route.ts";
import { indexedPackage } from "../tree/read-index.ts";
import { resolveProvider } from "./list-provider.ts";

/**
 * Whether a caller is served the versions that wait for approval. An admin may fetch one, but is not offered it in a
 * list, where their own `init` would choose it. A file's signed link was given to someone who could fetch it.
 */
export function isReviewing({ principal, isSigned }: Call, target: Target, wanted: "listing" | "download"): boolean {
  const grants = principal?.grants.filter((grant) => covers(grant, "approve", target)) ?? [];
  return isSigned || (wanted === "listing" ? hasScope(grants, "approve") : grants.length > 0);
}

/** The call as a reviewer's handler gets it: with the pending versions, and past the cache that everyone shares. */
export async function callForReviewer(context: Context, call: Call, address: Address): Promise<Call> {
  const { partition, principal, isSigned } = call;
  const catalog = partition.catalog();
  const target = address.kind === "provider" ? (await resolveProvider(catalog.index, address)).target : address;
  const mayReview = isSigned || principal?.grants.some((grant) => covers(grant, "approve", target));
  if (!mayReview || !(await indexedPackage(catalog.index, target))?.states?.includes("pending")) return call;
  call.restrict();
  return {
    ...call,
    partition: { ...partition, catalog: () => ({ ...catalog, servesPending: true }) },
    cached: async (produce) => sendFormOf(context, await produce()),
  };
}
