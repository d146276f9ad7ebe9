import { type Command, Option } from "commander";
import { output } from "../../node/output.ts";
import type { TokenSummary } from "../../registry/auth/tokens.ts";
import { describeGrant, SCOPES, type Scope } from "../../registry/domain/access/grants.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { type AdminFlags, adminCommand, administer, listOption, type TargetFlags, targetsOf } from "../administer.ts";
import { duration } from "../options.ts";

async function create(
  name: string,
  flags: AdminFlags & TargetFlags & { scope: Scope; expires?: number },
): Promise<void> {
  const { scope, expires } = flags;
  const targets = targetsOf(flags);
  const request = { name, scope, targets, expires_in: expires === undefined ? undefined : expires / SECOND };
  const { token } = await administer(flags, (admin) => admin.createToken(request));
  process.stdout.write(`${token}\n`);
  if (output.isTerminal) process.stderr.write("Keep it now: only its hash is stored, so it cannot be shown again.\n");
}

function describeToken({ name, scope, targets = [], holder, expires, last_used }: TokenSummary): string {
  const hasExpired = expires !== undefined && Date.parse(expires) <= Date.now();
  const facts = [
    scope ? describeGrant({ scope, targets }) : holder,
    expires ? `${hasExpired ? "expired" : "expires"} ${expires.slice(0, 10)}` : "no expiry",
    last_used ? `last used ${last_used.slice(0, 10)}` : "never used",
  ];
  return `${name.padEnd(24)} ${facts.join("; ")}`;
}

async function list(flags: AdminFlags): Promise<void> {
  const tokens = await administer(flags, (admin) => admin.tokens());
  output.list(tokens, describeToken, "There are no tokens. `token create` makes one.");
}

async function revoke(name: string, flags: AdminFlags): Promise<void> {
  const { revoked } = await administer(flags, (admin) => admin.revokeToken(name));
  output.info(revoked === 1 ? "The token is revoked." : `${revoked} tokens are revoked.`, { revoked });
}

export function tokenCommand(program: Command): void {
  const token = program.command("token").description("manage the tokens that read, publish and administer");
  adminCommand(token, "create <name>", "print a new token")
    .addOption(new Option("--scope <scope>", "each includes those before it").choices(SCOPES).makeOptionMandatory())
    .addOption(listOption("--namespace <namespace>", "only this namespace"))
    .addOption(listOption("--package <address>", "only this package"))
    .option("--expires <duration>", "how long it works, such as 90d (default: until revoked)", duration)
    .action(create);
  adminCommand(token, "list", "show the tokens and people's sign-ins, without their secrets").action(list);
  adminCommand(token, "revoke <name>", "end a token, or all of a person's sign-ins, at once").action(revoke);
}
