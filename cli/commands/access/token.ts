import type { Command } from "commander";
import { output } from "../../../node/output.ts";
import type { NewToken } from "../../../registry/auth/admin/named-tokens.ts";
import type { TokenSummary } from "../../../registry/auth/tokens.ts";
import { describeGrants, SCOPES } from "../../../registry/domain/access/grants.ts";
import { formatDuration, SECOND } from "../../../registry/domain/time.ts";
import { type AdminFlags, administer } from "../../administer.ts";
import { grantsFrom, withGrantOptions } from "../../grant-options.ts";
import { adminCommand, changeCommand, duration } from "../../options.ts";
import { describeMaker, warnOfOutlasting } from "./makers.ts";

const inSeconds = (milliseconds: number | undefined): number | undefined => milliseconds && milliseconds / SECOND;

function printToken(made: NewToken, { json = false }: AdminFlags): void {
  const { token, name, expires, old_expires } = made;
  output.result(made, () => token, json);
  output.hint([
    "Keep it now: only its hash is stored, so it cannot be shown again.",
    ...(expires ? [`${name} expires at ${expires}.`] : []),
    ...(old_expires ? [`The old secret works until ${old_expires}.`] : []),
  ]);
}

async function createToken(name: string, flags: AdminFlags & { expires?: number }, command: Command): Promise<void> {
  const grants = grantsFrom(command);
  const [{ scope, targets = [] } = {}] = grants;
  const access = grants.length > 1 ? { grants } : { scope, targets: targets.length > 0 ? targets : undefined };
  const request = { name, ...access, expires_in: inSeconds(flags.expires), reason: flags.reason };
  printToken(await administer(flags, (admin) => admin.createToken(request)), flags);
}

async function rotateToken(name: string, flags: AdminFlags & { overlap?: number; expires?: number }): Promise<void> {
  const request = {
    name,
    overlap: inSeconds(flags.overlap),
    expires_in: inSeconds(flags.expires),
    reason: flags.reason,
  };
  printToken(await administer(flags, (admin) => admin.rotateToken(request)), flags);
}

function describeToken(token: TokenSummary): string {
  const { name, scope, targets = [], grants = scope && [{ scope, targets }], holder, expires, last_used } = token;
  const hasExpired = expires !== undefined && Date.parse(expires) <= Date.now();
  const facts = [
    grants ? describeGrants(grants) : holder,
    expires ? `${hasExpired ? "expired" : "expires"} ${expires.slice(0, 10)}` : "no expiry",
    last_used ? `last used ${last_used.slice(0, 10)}` : "never used",
    ...describeMaker(token),
  ];
  return `${name.padEnd(24)} ${facts.join("; ")}`;
}

async function listTokens(flags: AdminFlags): Promise<void> {
  const tokens = await administer(flags, (admin) => admin.listTokens());
  output.list(tokens, describeToken, "There are no tokens. `token create` makes one.");
}

async function revokeToken(name: string, flags: AdminFlags): Promise<void> {
  const result = await administer(flags, (admin) => admin.revokeToken({ name, reason: flags.reason }));
  const { revoked } = result;
  output.info(revoked === 1 ? "The token is revoked." : `${revoked} tokens are revoked.`, { revoked });
  warnOfOutlasting(result);
}

const describeLimit = (seconds: number | null): string =>
  seconds === null ? "Tokens have no longest lifetime." : `Tokens last at most ${formatDuration(seconds * SECOND)}.`;

async function limitTokens(lifetime: number | "none" | undefined, flags: AdminFlags): Promise<void> {
  if (lifetime === undefined) {
    const limit = await administer(flags, (admin) => admin.getTokenLimit());
    return output.result(limit, () => describeLimit(limit.longest_lifetime));
  }
  const request = { longest_lifetime: lifetime === "none" ? null : lifetime / SECOND, reason: flags.reason };
  const change = await administer(flags, (admin) => admin.setTokenLimit(request));
  output.report(change, () => [
    describeLimit(change.longest_lifetime),
    ...change.shortened.map((name) => `${name} now expires that long from now.`),
  ]);
}

export function tokenCommand(program: Command): void {
  const token = program.command("token").description("manage the tokens that read, publish and administer");
  withGrantOptions(changeCommand(token, "create <name>", "print a new token"), SCOPES)
    .option("--expires <duration>", "how long it works, such as 90d (default: as long as is allowed)", duration)
    .action(createToken);
  adminCommand(token, "list", "show the tokens and people's sign-ins, without their secrets").action(listTokens);
  changeCommand(token, "rotate <name>", "print a new secret for a token, and end the old one after an overlap")
    .option("--overlap <duration>", "how long the old secret still works (default: 1d)", duration)
    .option("--expires <duration>", "how long the new one works (default: as long as the old one did)", duration)
    .action(rotateToken);
  changeCommand(token, "revoke <name>", "end a token, or all of a person's sign-ins, at once").action(revokeToken);
  changeCommand(token, "limit", "show or set the longest lifetime of tokens and sign-ins, those that exist too")
    .argument("[duration]", "such as 90d, or none", (text) => (text === "none" ? text : duration(text)))
    .action(limitTokens);
}
