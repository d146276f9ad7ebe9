import { Argument, type Command, Option } from "commander";
import { output } from "../../node/output.ts";
import {
  describeRule,
  SOURCES,
  type Source,
  SUBJECT_KINDS,
  type TrustRule,
} from "../../registry/domain/access/trust-rules.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type AdminFlags, adminCommand, administer, listOption, type TargetFlags, targetsOf } from "../administer.ts";
import { integerFrom } from "../options.ts";

interface RuleFlags extends AdminFlags, TargetFlags, Partial<Record<(typeof SUBJECT_KINDS)[number], string>> {
  scope: string;
  id?: string;
  issuer?: string;
  ref?: string;
  protected?: boolean;
}

async function add(source: Source, flags: RuleFlags): Promise<void> {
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
  const { scope, issuer, ref, id: subject_id } = flags;
  const fields = {
    source,
    kind,
    name: flags[kind],
    subject_id,
    issuer,
    ref,
    protected: flags.protected,
    scope,
    targets,
  };
  const rule = await administer(flags, (admin) => admin.addRule(fields));
  output.result(rule, () => `Rule ${rule.id}: ${describeRule(rule)}`);
}

async function list(flags: AdminFlags): Promise<void> {
  const rules = await administer(flags, (admin) => admin.rules());
  const describe = (rule: TrustRule): string => `${String(rule.id).padStart(4)}  ${describeRule(rule)}`;
  output.list(rules, describe, "There are no trust rules. `trust add` makes one.");
}

async function remove(id: number, flags: AdminFlags): Promise<void> {
  await administer(flags, (admin) => admin.removeRule(id));
  output.info(`Rule ${id} is removed.`, { id });
}

export function trustCommand(program: Command): void {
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
    .action(add);
  adminCommand(trust, "list", "show the rules").action(list);
  adminCommand(trust, "remove", "remove a rule, with effect at once")
    .argument("<number>", "as `trust list` shows it", integerFrom(1, Number.MAX_SAFE_INTEGER))
    .action(remove);
}
