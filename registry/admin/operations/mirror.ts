import * as z from "zod";
import { RegistryError } from "../../domain/errors.ts";
import { reasonSchema, WHY } from "../../domain/reason.ts";
import { isoTime } from "../../domain/time.ts";
import type { LivePolicy } from "../../mirror/live-policy.ts";
import { mirrorHealth, upstreamHealthSchema } from "../../mirror/mirror-status.ts";
import { addRule, removeRule } from "../../mirror/rule-changes.ts";
import { parseRule, type Rule, spellRule, UNSIGNED } from "../../mirror/rules.ts";
import { warningSchema, warnOfUnknownHost } from "../managed-package.ts";
import { type AdminContext, NO_INPUT, operation, parsedBy } from "../operation.ts";

const effectSchema = z.enum(["allow", "deny"]);
const ruleSchema = z
  .string()
  .max(500)
  .pipe(parsedBy(spellRule))
  .describe("[HOST/]NAMESPACE[/NAME[/SYSTEM]][@VERSIONS], or to deny also `unsigned`.");

const shownRuleSchema = z.object({
  effect: effectSchema,
  rule: z.string(),
  source: z.enum(["stored", "settings"]).describe("One from a flag or a variable is removed there, with a restart."),
  reason: z.string().optional(),
  by: z.string().optional(),
  since: z.string().optional(),
});
export type ShownMirrorRule = z.infer<typeof shownRuleSchema>;

const changeSchema = z.object({
  effect: effectSchema,
  rule: z.string(),
  allow_rules: z.number().describe("How many there are now. With any, nothing else is let in."),
});
type Change = z.infer<typeof changeSchema>;

async function rulesOf(policy: LivePolicy): Promise<ShownMirrorRule[]> {
  const { allow, deny, unsigned } = policy.ofSettings;
  const ofSettings = (effect: Change["effect"], texts: string[]): ShownMirrorRule[] =>
    texts.map((rule) => ({ effect, rule, source: "settings" }));
  return [
    ...(await policy.read()).stored.flatMap(({ effect, rule, reason, addedBy, addedAt }): ShownMirrorRule[] =>
      effect === "approval" ? [] : [{ effect, rule, source: "stored", reason, by: addedBy, since: isoTime(addedAt) }],
    ),
    ...ofSettings(
      "allow",
      allow.map(({ text }) => text),
    ),
    ...ofSettings("deny", [...deny.map(({ text }) => text), ...(unsigned ? [UNSIGNED] : [])]),
  ];
}

async function changeOf(policy: LivePolicy, { effect, rule }: Omit<Change, "allow_rules">): Promise<Change> {
  return { effect, rule, allow_rules: (await policy.current()).policy.allow.length };
}

async function warnOfRule(context: AdminContext, { host, parts }: Rule): Promise<string | undefined> {
  const ofHost = host && (await warnOfUnknownHost(context, host));
  if (ofHost || parts.length !== 2 || parts[1] === "*") return ofHost;
  return `It covers providers only. For modules, write ${parts.join("/")}/*.`;
}

/** The one stored rule that the caller can mean. */
function ruleNamed(rules: ShownMirrorRule[], text: string, effect?: Change["effect"]): ShownMirrorRule {
  const named = rules.filter((one) => spellRule(one.rule) === text && one.effect === (effect ?? one.effect));
  const [found, other] = named.filter(({ source }) => source === "stored");
  if (other) throw new RegistryError("conflict", `${text} is both allowed and denied. Choose one with --effect.`);
  if (found) return found;
  if (named.length === 0) throw new RegistryError("not-found", `There is no rule ${text}. \`mirror list\` shows them.`);
  throw new RegistryError("conflict", `${text} is in the server's flags or variables. Remove it there, and restart.`);
}

/** What `mirror` does. */
export const MIRROR_OPERATIONS = {
  listMirrorRules: operation({
    request: "GET /admin/mirror/rules",
    summary: "What is let in from upstreams, and what is kept out",
    right: "registry-admin",
    input: NO_INPUT,
    output: ["The stored rules, oldest first, and then the settings'.", z.object({ rules: z.array(shownRuleSchema) })],
    run: async ({ mirror }) => ({ rules: await rulesOf(mirror().settings.policy) }),
  }),
  addMirrorRule: operation({
    request: "POST /admin/mirror/rules",
    summary: "Allow or deny packages of upstreams, or give a rule another reason. Clients are shown the reason.",
    right: "registry-admin",
    input: z.strictObject({ effect: effectSchema, rule: ruleSchema, reason: reasonSchema }),
    output: ["It is in force within a second.", changeSchema.extend({ warning: warningSchema })],
    async run(context, rule) {
      const { mirror, principal } = context;
      const { policy } = mirror().settings;
      if (rule.effect === "allow" && rule.rule === UNSIGNED) {
        const remedy = "To let them in again, remove that denial. For a namespace of this name, write unsigned/*.";
        throw new RegistryError("invalid-input", `Unsigned providers are let in unless they are denied. ${remedy}`);
      }
      await addRule(policy, principal.actor, rule);
      return { ...(await changeOf(policy, rule)), warning: await warnOfRule(context, parseRule(rule.rule)) };
    },
  }),
  removeMirrorRule: operation({
    request: "POST /admin/mirror/rules/remove",
    summary: "Remove a stored rule",
    right: "registry-admin",
    input: z.strictObject({
      rule: ruleSchema,
      effect: effectSchema.optional().describe("Needed if the rule is both allowed and denied."),
      ...WHY,
    }),
    output: ["It has ended within a second.", changeSchema],
    async run({ mirror, principal }, input) {
      const { policy } = mirror().settings;
      const { effect, rule } = ruleNamed(await rulesOf(policy), input.rule, input.effect);
      await removeRule(policy, principal.actor, { effect, rule, reason: input.reason });
      return changeOf(policy, { effect, rule });
    },
  }),
  mirrorHealth: operation({
    request: "GET /admin/mirror/health",
    summary: "Whether each upstream answers now, and what was refused or failed lately",
    right: "registry-admin",
    input: NO_INPUT,
    output: ["The configured ones first.", z.object({ upstreams: z.array(upstreamHealthSchema) })],
    run: async ({ mirror }) => ({ upstreams: await mirrorHealth(mirror()) }),
  }),
};
