import { join } from "node:path";
import { output } from "../../node/output.ts";
import { isFolder } from "../../node/paths.ts";
import { parseName } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { failed, hasFailed, type Step } from "../../registry/domain/steps.ts";
import { parseScope } from "../../registry/keys/key-scope.ts";
import { type CheckoutFlags, workspaceOf, writeResult } from "./checkout.ts";

interface VerifyFlags extends CheckoutFlags {
  providerData: string;
  keyFile: string;
  username: string;
  org: string;
  providerName?: string;
  output?: string;
}

const MARKS: Record<Step["outcome"], string> = { passed: "✅", warning: "⚠️", failed: "❌" };

async function verify(flags: VerifyFlags): Promise<Step[]> {
  const scope = parseScope({ namespace: flags.org, provider: flags.providerName || undefined });
  const user = parseName(flags.username, "GitHub user name");
  // Some scripts name the checkout, and some its providers.
  const within = join(flags.providerData, "providers");
  const options = workspaceOf({ ...flags, providerData: isFolder(within) ? within : flags.providerData });
  const { verifySubmittedKey } = await import("../../node/keys/verify-key.ts");
  return verifySubmittedKey(flags.keyFile, scope, user, options);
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
  const steps = await verify(flags).catch((error: unknown) => [failed("input", messageOf(error))]);
  output.steps(steps);
  writeResult(flags.output, markdownOf(steps));
  if (hasFailed(steps)) process.exitCode = 1;
}
