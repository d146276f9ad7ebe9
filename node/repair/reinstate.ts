import { crawlPackage } from "../../crawler/crawl-package.ts";
import { reinstateVersion } from "../../registry/catalog/operator-decisions.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { packageStatus } from "../../registry/status/package-status.ts";
import { servedTree } from "../../registry/tree/losses.ts";
import { treeReader } from "../../registry/tree/tree-reader.ts";
import { startCommandRun } from "../crawling.ts";
import { output } from "../output.ts";
import { inWorkspaceOf } from "../private-workspace.ts";
import { commandActor, type GitHubOptions } from "../workspace.ts";

/** What `reinstate` does. Returns whether the version is listed afterwards. */
export function reinstateAndCheck(
  address: Address,
  version: string,
  flags: GitHubOptions & { reason: string },
): Promise<boolean> {
  return inWorkspaceOf(flags, address, async ({ ports }) => {
    const name = `${formatAddress(address)} ${version}`;
    const fields = { package: formatAddress(address), version };
    const result = await reinstateVersion(ports, address, version, { actor: commandActor(), reason: flags.reason });
    // No crawl has looked at the version since it was withdrawn, and its origin may be gone.
    if (result && !result.isKept) {
      const wished = flags.keepArchives === false && !ports.isPrivate ? [] : [version];
      const { error, lost } = await crawlPackage(await startCommandRun(ports, flags), address, { wished });
      if (error && !lost) output.warn(`The origin of ${name} could not be checked: ${messageOf(error)}`, fields);
    }
    const { versions } = await packageStatus(
      { ...ports, index: treeReader(servedTree(ports)), policy: "countersign" },
      address,
    );
    const reason = versions.find((status) => status.version === version)?.reason;
    if (reason === undefined) output.info(`${name} is ${result ? "listed again" : "not withdrawn"}.`, fields);
    else output.error(`${result ? "The withdrawal has ended, but " : ""}${name} is not listed: ${reason}`, fields);
    return reason === undefined;
  });
}
