import * as z from "zod";
import { aliasTarget } from "../../domain/aliases.ts";
import { parseVersionRange } from "../../domain/constraints.ts";
import { packageUsage, usageSchema } from "../../usage/package-usage.ts";
import { MOST_USAGE_DAYS, USUAL_USAGE_DAYS } from "../../usage/settings.ts";
import { type ManagedPackage, openPackage, type PackageName, packageNameSchema } from "../managed-package.ts";
import { type AdminContext, operation, parsedBy } from "../operation.ts";

/** A download through an alias counts for the provider that answers it. */
async function openAnswering(context: AdminContext, name: PackageName): Promise<ManagedPackage> {
  const found = await openPackage(context, name);
  if (found.upstream || found.address.kind === "module") return found;
  const address = aliasTarget(found.address, (await found.partition.catalog().index.settings()).aliases);
  return address === found.address ? found : openPackage(context, { address });
}

/** What `usage` does. */
export const USAGE_OPERATIONS = {
  usage: operation({
    request: "GET /admin/usage",
    summary: "A package's downloads by day, by version and by caller",
    right: "admin",
    input: z.strictObject({
      address: packageNameSchema,
      version: parsedBy(parseVersionRange).optional().describe("A version or a constraint, such as 1.x."),
      days: z.coerce.number().int().min(1).max(MOST_USAGE_DAYS).default(USUAL_USAGE_DAYS),
    }),
    output: ["As `usage --json` prints it.", usageSchema],
    async run(context, { address, version: range, days }) {
      const found = await openAnswering(context, address);
      const usage = await packageUsage(context, found, { range, days });
      // A mistyped address must not read as a package that nobody uses.
      if (usage.downloads === 0) await found.read();
      return usage;
    },
  }),
};
