import { type Command, Option } from "commander";
import { output } from "../../node/output.ts";
import type { ShownMirrorRule } from "../../registry/admin/operations/mirror.ts";
import type { ShownRefusal, UpstreamHealth } from "../../registry/mirror/mirror-status.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { adminCommand, changeCommand, decisionCommand } from "../options.ts";

type Effect = ShownMirrorRule["effect"];

const FLAGS_UNSEEN = "A running server's flags show only with --registry.";

async function add(effect: Effect, text: string, flags: AdminFlags & { reason: string }): Promise<void> {
  const done = await administer(flags, (admin) => admin.addMirrorRule({ effect, rule: text, reason: flags.reason }));
  const isFirst = effect === "allow" && done.allow_rules === 1;
  const rest = isFirst ? " It is the only allow rule, so nothing else is let in, also of what is stored." : "";
  output.info(
    `${done.rule} is ${effect === "allow" ? "allowed" : "denied"}.${rest}${done.warning ? ` ${done.warning}` : ""}`,
    done,
  );
}

async function remove(rule: string, flags: AdminFlags & { effect?: Effect }): Promise<void> {
  const { effect, reason } = flags;
  const done = await administer(flags, (admin) => admin.removeMirrorRule({ rule, effect, reason }));
  const wasLast = done.effect === "allow" && done.allow_rules === 0;
  const rest = wasLast ? " It was the last allow rule, so all that is not denied is let in." : "";
  output.info(`The rule to ${done.effect} ${done.rule} is removed.${rest}`, done);
}

function describeRule({ effect, rule, source, reason, by, since = "" }: ShownMirrorRule): string {
  const origin = source === "stored" ? `${reason} (${by}, ${since.slice(0, 10)})` : "(from a flag or a variable)";
  return `${effect.padEnd(5)}  ${rule.padEnd(40)}  ${origin}`;
}

async function list(flags: AdminFlags): Promise<void> {
  const { rules } = await administer(flags, (admin) => admin.listMirrorRules());
  output.list(rules, describeRule, "There is no rule, so everything is let in.");
  if (!flags.registry) output.hint(FLAGS_UNSEEN);
}

function describeRefusal({ last, cause, address, version, caller, reason }: ShownRefusal): string {
  const what = [address, version, caller && `for ${caller}`].filter(Boolean).join(" ");
  return `  ${last.slice(0, 19)}Z  ${cause.padEnd(8)}  ${what}: ${reason}`;
}

function describeUpstream(health: UpstreamHealth): string[] {
  const { host, state, problem, providers, modules, needs_approval, refusals, failures } = health;
  const doing = { up: "answers.", down: `is down: ${problem}`, "not-asked": "is not named with --upstream." }[state];
  const stored = `  ${providers} providers and ${modules} modules are on record.`;
  const approval = needs_approval ? " New versions wait for approval." : "";
  return [`${host} ${doing}`, stored + approval, ...[...refusals, ...failures].map(describeRefusal)];
}

async function showHealth(flags: AdminFlags): Promise<void> {
  const { upstreams } = await administer(flags, (admin) => admin.mirrorHealth());
  output.list(upstreams, describeUpstream, "Nothing is mirrored or imported.");
  if (!flags.registry) output.hint(FLAGS_UNSEEN);
}

export function mirrorCommand(program: Command): void {
  const mirror = program
    .command("mirror")
    .description("choose what is let in from upstreams, and see what was refused");
  decisionCommand(
    mirror,
    "allow <rule>",
    "let in [HOST/]NAMESPACE[/NAME[/SYSTEM]][@VERSIONS], and only what is allowed",
  ).action((rule, flags) => add("allow", rule, flags));
  decisionCommand(
    mirror,
    "deny <rule>",
    'keep out what a rule names, or with "unsigned" providers that have no key',
  ).action((rule, flags) => add("deny", rule, flags));
  adminCommand(mirror, "list", "show the rules, also those from flags and variables").action(list);
  changeCommand(mirror, "remove <rule>", "remove a rule")
    .addOption(
      new Option("--effect <effect>", "which one, if it is both allowed and denied").choices(["allow", "deny"]),
    )
    .action(remove);
  adminCommand(mirror, "health", "show whether each upstream answers, and what was refused lately").action(showHealth);
}
