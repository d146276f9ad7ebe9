import { join } from "node:path";
import { SourceSession } from "../../crawler/sources/session.ts";
import { openCodeHost } from "../../node/code-host.ts";
import { output } from "../../node/output.ts";
import { isFolder } from "../../node/paths.ts";
import { readInput } from "../../node/read-input.ts";
import { sourcesOf } from "../../node/sources.ts";
import { commandActor, inWorkspace } from "../../node/workspace.ts";
import { type Name, parseName } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { failed, hasFailed, passed, type Step } from "../../registry/domain/steps.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { type NamedScope, parseScope } from "../../registry/keys/key-scope.ts";
import { type KeyReport, registerKey } from "../../registry/keys/register-key.ts";
import { type CheckoutFlags, workspaceOf } from "./checkout.ts";
import { writeResult } from "./result-file.ts";

interface VerifyFlags extends CheckoutFlags {
  providerData: string;
  keyFile: string;
  username: string;
  org: string;
  providerName?: string;
  output?: string;
}

const MARKS: Record<Step["outcome"], string> = { passed: "✅", warning: "⚠️", failed: "❌" };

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
  if (await accounts?.isPublicMember(namespace, user))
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

async function verify(flags: VerifyFlags): Promise<Step[]> {
  const scope: NamedScope = parseScope({ namespace: flags.org, provider: flags.providerName || undefined });
  const user = parseName(flags.username, "GitHub user name");
  // Some scripts name the checkout, and some its providers.
  const within = join(flags.providerData, "providers");
  const options = workspaceOf({ ...flags, providerData: isFolder(within) ? within : flags.providerData });
  return inWorkspace(options, async ({ ports }) => {
    const key = await orFailure("key", async () => {
      const bytes = await readInput(flags.keyFile, LIMITS.keyBytes, "The key file");
      const host = await openCodeHost(ports, options);
      const report = await registerKey({ ...ports, host }, { ...scope, bytes, actor: commandActor(), dryRun: true });
      return strictSteps(report, ports.clock.now());
    });
    return [key, await orFailure("membership", () => membershipStep(user, scope.namespace))].flat();
  });
}

/** Scripts post it as a comment, so a key's user id stays text: inside code, where nothing is a link or a mention. */
function markdownOf(steps: readonly Step[]): string {
  const lines = steps.map(
    ({ name, outcome, detail }) =>
      `- ${MARKS[outcome]} **${name}**: \`${detail.replaceAll("`", "'").replace(/\s+/g, " ")}\``,
  );
  return `## The key ${hasFailed(steps) ? "cannot" : "can"} be registered\n\n${lines.join("\n")}\n`;
}

export async function verifyGpgKey(flags: VerifyFlags): Promise<void> {
  const steps = [await orFailure("input", () => verify(flags))].flat();
  output.steps(steps);
  writeResult(flags.output, markdownOf(steps));
  if (hasFailed(steps)) process.exitCode = 1;
}
