import { SourceSession } from "../../crawler/sources/session.ts";
import type { Name } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { failed, passed, type Step } from "../../registry/domain/steps.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import type { NamedScope } from "../../registry/keys/key-scope.ts";
import type { KeyTree } from "../../registry/keys/reach.ts";
import { type KeyReport, registerKey } from "../../registry/keys/register-key.ts";
import { openCodeHost } from "../crawling.ts";
import { withCurrentIndex } from "../current-index.ts";
import { readInput } from "../read-input.ts";
import { sourcesOf } from "../sources.ts";
import { commandActor, openWorkspace, type WorkspaceOptions } from "../workspace.ts";

/** `key add` takes an expired or revoked key, for what it says about old releases. This command does not. */
function strictSteps({ steps, keys }: KeyReport, now: number): Step[] {
  const fatal = [
    ...(keys.some(({ expiresAt = Infinity }) => expiresAt <= now) ? ["expiry"] : []),
    ...(keys.some(({ revoked }) => revoked) ? ["not revoked"] : []),
  ];
  return steps.map((step) =>
    step.outcome === "warning" && fatal.includes(step.name) ? failed(step.name, step.detail) : step,
  );
}

async function membershipStep(user: Name, namespace: Name): Promise<Step> {
  if (user === namespace) return passed("membership", `The namespace is ${user}'s own.`);
  const { accounts } = new SourceSession(sourcesOf()[0], AbortSignal.timeout(MINUTE)).client;
  if (await accounts?.isPublicMember?.(namespace, user))
    return passed("membership", `${user} is a public member of ${namespace}.`);
  return failed(
    "membership",
    `${user} is not a public member of ${namespace}. Make the membership public on the organisation's People page.`,
  );
}

/** A step that cannot be taken has failed, so that the script always has a report to show. */
function orFailure(name: string, work: () => Promise<Step | Step[]>): Promise<Step | Step[]> {
  return work().catch((error: unknown) => failed(name, messageOf(error)));
}

/** The public registry's checks of a key and of who submits it. Nothing is stored. */
export async function verifySubmittedKey(
  keyFile: string,
  scope: NamedScope,
  user: Name,
  options: WorkspaceOptions,
): Promise<Step[]> {
  using workspace = await openWorkspace(options);
  const key = await orFailure("key", async () => {
    const bytes = await readInput(keyFile, LIMITS.keyBytes, "The key file");
    const ports = { ...workspace.ports, host: openCodeHost(workspace.ports, {}) };
    // The report is posted in public, so it reaches no other tree.
    const tree: KeyTree = {
      ports,
      allKeys: () => withCurrentIndex(workspace, ({ index }) => index.allKeys()),
      mayChange: async () => true,
      maySee: () => true,
    };
    const request = { ...scope, bytes, actor: commandActor(), dryRun: true, reach: async () => [tree] };
    return strictSteps(await registerKey(ports, request), ports.clock.now());
  });
  return [key, await orFailure("membership", () => membershipStep(user, scope.namespace))].flat();
}
