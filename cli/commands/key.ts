import { type Command, Option } from "commander";
import { CODE_HOST_FLAGS } from "../../crawler/sources/index.ts";
import { canAsk, confirm } from "../../node/confirm.ts";
import type { KeyOrigin } from "../../node/keys/fetch-keys.ts";
import { output } from "../../node/output.ts";
import { readInput } from "../../node/read-input.ts";
import type { OwnedKey } from "../../registry/admin/key-pages.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { parseUpstream } from "../../registry/domain/host.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { hasFailed, type Step } from "../../registry/domain/steps.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { parseScope } from "../../registry/keys/key-scope.ts";
import { type AdminFlags, administer } from "../administer.ts";
import {
  adminCommand,
  changeCommand,
  decisionCommand,
  KEEP_FLAGS,
  refuseFlags,
  settingOption,
  withSettings,
} from "../options.ts";

/** These commands also work offline, so they should find out soon that they are. */
const HOST_TIMEOUT = "5s";

/** They ask the code hosts who signed a provider's releases. */
function askingHosts(command: Command): Command {
  for (const key of CODE_HOST_FLAGS) command.addOption(settingOption(key, key === "forge" ? undefined : HOST_TIMEOUT));
  return command.hook("preAction", () => {
    if (command.getOptionValue("registry"))
      refuseFlags(command, CODE_HOST_FLAGS, "cannot be given with --registry, which has its own settings.");
  });
}

type KeyFlags = AdminFlags & { dryRun?: boolean; yes?: boolean };
type ScopeFlags = { namespace: string; provider?: string };

const asksFirst = ({ dryRun, yes }: KeyFlags): boolean => !dryRun && !yes && canAsk();

async function askToRevoke(preview: readonly Step[]): Promise<void> {
  output.steps(preview);
  if (!(await confirm("Revoking cannot be undone."))) throw new RegistryError("conflict", "Nothing was revoked.");
}

function finish(steps: readonly Step[], { dryRun }: KeyFlags): void {
  output.steps(steps);
  if (dryRun) output.hint("This was a dry run, and nothing was changed.");
  if (hasFailed(steps)) process.exitCode = 1;
}

async function register(scope: ScopeFlags, bytes: Uint8Array, flags: KeyFlags): Promise<void> {
  const { readSubmittedKeys } = await import("../../registry/keys/inspect-key.ts");
  // Here, so that a private key that is given by mistake never leaves this machine.
  const read = await readSubmittedKeys(bytes);
  if (hasFailed(read.steps)) return finish(read.steps, flags);
  const { reason, dryRun: dry_run } = flags;
  const request = { ...scope, key_base64: Buffer.from(bytes).toString("base64"), reason, dry_run };
  const { steps } = await administer({ ...flags, create: true }, async (admin) => {
    const report = await admin.addKey({ ...request, ask_before_revoking: asksFirst(flags) });
    if (report.outcome !== "unconfirmed") return report;
    await askToRevoke(report.steps);
    return admin.addKey(request);
  });
  finish(steps, flags);
}

async function add(file: string, flags: KeyFlags & ScopeFlags): Promise<void> {
  await register(parseScope(flags), await readInput(file, LIMITS.keyBytes, "The key file"), flags);
}

async function importKeys(text: string, flags: KeyFlags & KeyOrigin): Promise<void> {
  const address = parseAddress(text);
  if (address.kind !== "provider")
    throw new RegistryError(
      "invalid-input",
      "Only providers have keys. Write NAMESPACE/NAME, and the host after --from.",
    );
  const { fetchServedKeys } = await import("../../node/keys/fetch-keys.ts");
  const { keys, steps } = await fetchServedKeys(address, flags);
  output.steps(steps);
  // For this provider alone: the other registry has said nothing about the rest of the namespace.
  const scope = { namespace: address.namespace, provider: address.name };
  if (keys.length === 0) process.exitCode = 1;
  else await register(scope, encodeText(keys.map(({ armor }) => armor).join("\n")), flags);
}

function describeKey(key: OwnedKey, scope: string): string {
  const { key_id, state, expires, user_ids, reason, path } = key;
  const facts = [key_id ? user_ids[0] : path, expires && `expiry ${expires.slice(0, 10)}`, reason].filter(Boolean);
  return `${(key_id ?? "").padEnd(16)}  ${state.padEnd(10)} ${scope.padEnd(30)} ${facts.join(", ")}`;
}

async function list({ namespace, provider, ...flags }: AdminFlags & Partial<ScopeFlags>): Promise<void> {
  const { describeScope } = await import("../../registry/status/list-keys.ts");
  const keys: OwnedKey[] = [];
  await administer(flags, async (admin) => {
    let cursor: string | undefined;
    do {
      const page = await admin.listKeys({ namespace, provider, cursor });
      keys.push(...page.keys);
      cursor = page.cursor;
    } while (cursor);
  });
  output.list(
    keys,
    (key) => describeKey(key, describeScope(key.namespace, key)),
    "No key is registered. `key add` registers one.",
  );
}

async function decide(
  decision: "retireKey" | "revokeKey",
  key: string,
  { namespace, provider, reason, ...flags }: KeyFlags & ScopeFlags & { reason: string },
): Promise<void> {
  const request = { namespace, provider, key, reason };
  const { steps } = await administer(flags, async (admin) => {
    if (decision === "revokeKey" && asksFirst(flags))
      await askToRevoke((await admin.revokeKey({ ...request, dry_run: true })).steps);
    return admin[decision]({ ...request, dry_run: flags.dryRun });
  });
  finish(steps, flags);
}

const yesOption = (): Option => new Option("--yes", "on a terminal, revoke without asking first");

function scoped(command: Command): Command {
  return command
    .requiredOption("--namespace <namespace>", "whose key it is")
    .option("--provider <name>", "the one provider that this is for (default: all in the namespace)");
}

export function keyCommand(program: Command): void {
  const key = program.command("key").description("manage authors' signing keys");
  const description = "check a public key, and register or update it; - reads standard input";
  withSettings(askingHosts(scoped(changeCommand(key, "add <file>", description))), ...KEEP_FLAGS)
    .option("--dry-run", "only report")
    .addOption(yesOption())
    .action(add);
  withSettings(
    askingHosts(
      changeCommand(key, "import <address>", "show and register the keys that another registry serves for a provider"),
    ),
    ...KEEP_FLAGS,
  )
    .requiredOption("--from <host[=url]>", "that registry, such as registry.opentofu.org", parseUpstream)
    .option("--version <version>", "the version whose keys to take (default: the latest)", parseVersion)
    .addOption(settingOption("upstreamOrigin"))
    .option("--dry-run", "only show them")
    .addOption(yesOption())
    .action(importKeys);
  adminCommand(key, "list", "show the registered keys and their states")
    .option("--namespace <namespace>", "only this namespace's; HOST/NAMESPACE for an upstream's")
    .option("--provider <name>", "only those that apply to this provider")
    .action(list);
  askingHosts(scoped(decisionCommand(key, "retire <key>", "let a key sign nothing new; what it signed stays")))
    .option("--dry-run", "only report")
    .action((id, flags) => decide("retireKey", id, flags));
  askingHosts(
    decisionCommand(
      key,
      "revoke <key>",
      "distrust a key in the whole registry, and withdraw the versions that it signed",
    ),
  )
    .requiredOption("--namespace <namespace>", "a namespace that has registered it; HOST/NAMESPACE for an upstream's")
    .option("--provider <name>", "a provider that it signs; this does not limit the revocation")
    .option("--dry-run", "only show what would be withdrawn")
    .addOption(yesOption())
    .action((id, flags) => decide("revokeKey", id, flags));
}
