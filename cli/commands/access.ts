import { Argument, type Command, Option } from "commander";
import type { AdminOptions } from "../../node/administration.ts";
import { output } from "../../node/output.ts";
import type { Administration } from "../../registry/auth/administration.ts";
import type { TokenSummary } from "../../registry/auth/tokens.ts";
import { describeGrant, SCOPES, type Scope } from "../../registry/domain/access/grants.ts";
import {
  describeRule,
  SOURCES,
  type Source,
  SUBJECT_KINDS,
  type TrustRule,
} from "../../registry/domain/access/trust-rules.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { adminCommand, duration, integerFrom } from "../options.ts";

interface TargetFlags {
  namespace?: string[];
  package?: string[];
}

function listOption(flags: string, description: string): Option {
  return new Option(flags, `${description}; may be repeated`).argParser((text, earlier: string[] = []) => [
    ...earlier,
    ...text.split(","),
  ]);
}

/** Undefined if neither flag is given. A namespace given as a package would grant more than was meant. */
function targetsOf({ namespace = [], package: packages = [] }: TargetFlags): string[] | undefined {
  const wide = packages.find((text) => !text.includes("/"));
  if (wide !== undefined) {
    throw new RegistryError(
      "invalid-input",
      `${quoted(wide)} is no package. Write NAMESPACE/NAME or NAMESPACE/NAME/SYSTEM, or use --namespace for all of one.`,
    );
  }
  return namespace.length + packages.length > 0 ? [...namespace, ...packages] : undefined;
}

async function administer<T>(flags: AdminOptions, work: (admin: Administration) => Promise<T>): Promise<T> {
  return (await import("../../node/administration.ts")).administer(flags, work);
}

async function createToken(
  name: string,
  flags: AdminOptions & TargetFlags & { scope: Scope; expires?: number },
): Promise<void> {
  const { scope, expires } = flags;
  const targets = targetsOf(flags);
  const request = { name, scope, targets, expires_in: expires === undefined ? undefined : expires / SECOND };
  const { token } = await administer(flags, (admin) => admin.createToken(request));
  output.text(token);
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

async function listTokens(flags: AdminOptions): Promise<void> {
  const tokens = await administer(flags, (admin) => admin.tokens());
  output.list(tokens, describeToken, "There are no tokens. `token create` makes one.");
}

async function revokeToken(name: string, flags: AdminOptions): Promise<void> {
  const { revoked } = await administer(flags, (admin) => admin.revokeToken(name));
  output.info(revoked === 1 ? "The token is revoked." : `${revoked} tokens are revoked.`, { revoked });
}

interface RuleFlags extends AdminOptions, TargetFlags, Partial<Record<(typeof SUBJECT_KINDS)[number], string>> {
  scope: string;
  id?: string;
  issuer?: string;
  ref?: string;
  protected?: boolean;
}

async function addRule(source: Source, flags: RuleFlags): Promise<void> {
  const [kind, ...others] = SUBJECT_KINDS.filter((candidate) => flags[candidate] !== undefined);
  if (!kind || others.length > 0)
    throw new RegistryError("invalid-input", "Give one of --project, --group and --user.");
  const targets = targetsOf(flags);
  if (!targets) {
    throw new RegistryError(
      "invalid-input",
      "Say what it is for, with --namespace or --package. --namespace '*' is all.",
    );
  }
  const { scope, issuer, ref } = flags;
  const subject = { source, kind, name: flags[kind], subject_id: flags.id };
  const fields = { ...subject, issuer, ref, protected: flags.protected, scope, targets };
  const rule = await administer(flags, (admin) => admin.addRule(fields));
  output.report(rule, () => `Rule ${rule.id}: ${describeRule(rule)}`);
}

async function listRules(flags: AdminOptions): Promise<void> {
  const rules = await administer(flags, (admin) => admin.rules());
  const describe = (rule: TrustRule): string => `${String(rule.id).padStart(4)}  ${describeRule(rule)}`;
  output.list(rules, describe, "There are no trust rules. `trust add` makes one.");
}

async function removeRule(id: number, flags: AdminOptions): Promise<void> {
  await administer(flags, (admin) => admin.removeRule(id));
  output.info(`Rule ${id} is removed.`, { id });
}

export function accessCommands(program: Command): void {
  const token = program.command("token").description("manage the tokens that read, publish and administer");
  adminCommand(token, "create <name>", "print a new token")
    .addOption(new Option("--scope <scope>", "each includes those before it").choices(SCOPES).makeOptionMandatory())
    .addOption(listOption("--namespace <namespace>", "only this namespace"))
    .addOption(listOption("--package <address>", "only this package"))
    .option("--expires <duration>", "how long it works, such as 90d (default: until revoked)", duration)
    .action(createToken);
  adminCommand(token, "list", "show the tokens and people's sign-ins, without their secrets").action(listTokens);
  adminCommand(token, "revoke <name>", "end a token, or all of a person's sign-ins, at once").action(revokeToken);

  const trust = program.command("trust").description("let CI jobs and people read or publish, with no stored secret");
  adminCommand(trust, "add", "add a rule")
    .addArgument(new Argument("<source>", "who vouches for them").choices(SOURCES))
    .option("--project <path>", "the jobs of this repository or project")
    .option("--group <name>", "the jobs or the members of this organisation, team or group")
    .option("--user <name>", "this person")
    .option("--id <id>", "its id at the source (default: the first that is seen)")
    .option("--issuer <url>", "who signs the jobs' tokens, such as a self-managed GitLab")
    .option("--ref <pattern>", "only jobs on such a ref, as in 'refs/tags/v*'")
    .option("--protected", "only jobs on a protected branch or tag")
    .addOption(new Option("--scope <scope>", "what they may do").choices(["read", "publish"]).makeOptionMandatory())
    .addOption(listOption("--namespace <namespace>", "in this namespace, or '*' for all"))
    .addOption(listOption("--package <address>", "with this package"))
    .action(addRule);
  adminCommand(trust, "list", "show the rules").action(listRules);
  adminCommand(trust, "remove", "remove a rule, with effect at once")
    .argument("<number>", "as `trust list` shows it", integerFrom(1, Number.MAX_SAFE_INTEGER))
    .action(removeRule);
}
