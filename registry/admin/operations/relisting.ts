import * as z from "zod";
import { reinstateVersion } from "../../catalog/operator-decisions.ts";
import { crawlSchema } from "../../crawls/ask-crawl.ts";
import { requireNotDeleted } from "../../domain/tombstone.ts";
import { crawlStarter, visitOf, WAIT } from "../crawling.ts";
import { openPackage, requireOwn, statusOfPackage } from "../managed-package.ts";
import { operation } from "../operation.ts";
import { decidedSchema, versionDecision } from "./decisions.ts";

/** What `reinstate` and `reindex` do. */
export const RELISTING_OPERATIONS = {
  reinstate: operation({
    request: "POST /admin/reinstate",
    summary: "Undo a withdrawal, with the content that the version had",
    right: "admin",
    input: versionDecision.extend(WAIT),
    output: [
      "No person's withdrawal holds any more.",
      decidedSchema.extend({
        was_withdrawn: z.boolean(),
        unlisted: z.string().optional().describe("Why it is still not listed, if it is not."),
        crawl: crawlSchema.optional().describe("The check of its origin, for a version that has no kept copy."),
      }),
    ],
    async run(context, { address, version, reason, wait }) {
      const found = await openPackage(context, address);
      const { partition, upstream } = found;
      const start = await crawlStarter(context, wait);
      const result = await reinstateVersion(found, upstream ? undefined : partition.ports.blobs, version, reason);
      const wished = partition.ports.isPrivate || partition.catalog().wish ? [version] : [];
      // No crawl has looked at the version since it was withdrawn, and its origin may be gone.
      const crawl = result?.needsCheck ? await start(partition, visitOf(found.address, { wished })) : undefined;
      const unlisted = (await statusOfPackage(found)).versions.find((status) => status.version === version)?.reason;
      return { package: found.name, version, was_withdrawn: result !== undefined, unlisted, crawl };
    },
  }),
  reindex: operation({
    request: "POST /admin/reindex",
    summary: "Replace a version's record with what its repository has now, if that passes the gate",
    right: "admin",
    input: versionDecision.extend(WAIT),
    output: [
      "The crawl's report has an `error` if the record was not replaced.",
      decidedSchema.extend({ crawl: crawlSchema }),
    ],
    async run(context, { address, version, reason, wait }) {
      const found = requireOwn(await openPackage(context, address));
      requireNotDeleted(found.name, (await found.read()).versions, version);
      const start = await crawlStarter(context, wait);
      const crawl = await start(found.partition, visitOf(found.address, { reindex: { version, reason } }));
      return { package: found.name, version, crawl };
    },
  }),
};
