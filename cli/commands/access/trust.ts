import { Argument, type Command } from "commander";
import { output } from "../../../node/output.ts";
import {
  ANY_REF,
  describeRule,
  type RuleSummary,
  SOURCES,
  type Source,
  SUBJECT_KINDS,
} from "../../../registry/domain/access/trust-rules.ts";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { type AdminFlags, administer } from "../../administer.ts";
import { grantsFrom, withGrantOptions } from "../../grant-options.ts";
import { adminCommand, changeCommand, integerFrom } from "../../options.ts";
import { describeMaker, warnOfOutlasting } from "./makers.ts";

interface RuleFlags extends AdminFlags, Partial<Record<(typeof SUBJECT_KINDS)[number], string>> {
  id?: string;
  issuer?: string;
  ref?: string;
  protected?: boolean;
  anyPackage?: boolean;
}

async function addRule(source: Source, flags: RuleFlags, command: Command): Promise<void> {
  const [kind, ...others] = SUBJECT_KINDS.filter((candidate) => flags[candidate] !== undefined);
  if (!kind || others.length > 0)
    throw new RegistryError("invalid-input", "Give one of --project, --group and --user.");
  const grants = grantsFrom(command);
  if (grants.some(({ targets }) => targets.length === 0)) {
    throw new RegistryError(
      "invalid-input",
      "Say what it is for, with --namespace or --package. --namespace '*' is all.",
    );
  }
  const { issuer, ref } = flags;
  const subject = { source, kind, name: flags[kind] ?? "", subject_id: flags.id };
  // An older server refuses `grants`. Given `scope`, it would let any branch publish any package.
  const fields = { ...subject, issuer, ref, protected: flags.protected, any_package: flags.anyPackage, grants };
  const rule = await administer(flags, (admin) => admin.addRule({ ...fields, reason: flags.reason }));
  output.report(rule, () => `Rule ${rule.id}: ${describeRule(rule)}`);
}

async function listRules(flags: AdminFlags): Promise<void> {
  const rules = await administer(flags, (admin) => admin.listRules());
  const describe = (rule: RuleSummary): string =>
    `${String(rule.id).padStart(4)}  ${[describeRule(rule), ...describeMaker(rule)].join("; ")}`;
  output.list(rules, describe, "There are no trust rules. `trust add` makes one.");
}

async function removeRule(id: number, flags: AdminFlags): Promise<void> {
  const result = await administer(flags, (admin) => admin.removeRule({ id, reason: flags.reason }));
  output.info(`Rule ${id} is removed.`, { id });
  warnOfOutlasting(result ?? {});
}

export function trustCommand(program: Command): void {
  const trust = program.command("trust").description("give CI jobs and people access, with no stored secret");
  const add = changeCommand(trust, "add", "add a rule")
    .addArgument(new Argument("<source>", "who vouches for them").choices(SOURCES))
    .option("--project <path>", "the jobs of this repository or project")
    .option("--group <name>", "the jobs or the members of this organisation, team or group")
    .option("--user <name>", "this person")
    .option("--id <id>", "its id at the source (default: the first that is seen)")
    .option("--issuer <url>", "who signs the jobs' tokens, such as a self-managed GitLab")
    .option(
      "--ref <pattern>",
      `only jobs on such a ref, as in 'refs/tags/v*' or '${ANY_REF}' (default: publish only from tags, protected branches, main and master)`,
    )
    .option("--protected", "only jobs on a protected branch or tag")
    .option("--any-package", "let a group's projects publish more than the package that each one's path maps to");
  withGrantOptions(add, ["read", "publish", "approve", "admin"]).action(addRule);
  adminCommand(trust, "list", "show the rules").action(listRules);
  changeCommand(trust, "remove", "remove a rule, with effect at once")
    .argument("<number>", "as `trust list` shows it", integerFrom(1, Number.MAX_SAFE_INTEGER))
    .action(removeRule);
}
