import type { Child } from "hono/jsx";
import type { Administration } from "../../admin/administration.ts";
import { Field } from "../../web/forms.tsx";
import { Facts, Notice } from "../../web/parts.tsx";
import { type Action, done, type Given, named, optional } from "./action.tsx";
import { ADD_ACTION } from "./add-action.tsx";
import { crawlOutcome } from "./crawl-outcome.tsx";

// The actions that decide what comes in: repositories, submissions, approval and the mirror's rules.

async function submissionFacts(admin: Administration, given: Given): Promise<Child> {
  const { submissions } = await admin.waitingSubmissions();
  const { repository, address, submitter } = named(submissions, ({ id }) => String(id) === given("id"), "submission");
  return <Facts facts={{ Repository: repository, Package: address, "Submitted by": submitter }} />;
}

function ruleAction(effect: "allow" | "deny", title: string, consequences: string): Action {
  return {
    tab: "health",
    title: () => title,
    isDestructive: true,
    consequences: () => <Notice tone="warning">{consequences}</Notice>,
    fields: (given) => (
      <Field
        name="rule"
        label="Rule"
        value={given("rule")}
        required
        hint="Such as hashicorp/*, or hashicorp/aws@>=5.0,<6."
      />
    ),
    reason: "required",
    button: "Add the rule",
    async perform(admin, given) {
      const { rule, warning } = await admin.addMirrorRule({ effect, rule: given("rule"), reason: given("reason") });
      return [done(`The rule is in force: ${effect} ${rule}`), warning && <Notice tone="warning">{warning}</Notice>];
    },
  };
}

export const INTAKE_ACTIONS: Record<string, Action> = {
  add: ADD_ACTION,
  crawl: {
    tab: "packages",
    subjects: ["address"],
    title: (given) => `Crawl ${given("address") || "all packages"}`,
    consequences: () => <p>The code host is asked for new releases now.</p>,
    button: "Crawl",
    perform: async (admin, given) =>
      (await admin.crawl({ address: optional(given("address")) })).crawls.map(crawlOutcome),
  },
  "approve-submission": {
    tab: "approvals",
    subjects: ["id"],
    title: () => "Approve a submission",
    consequences: async (admin, given) => [
      <p>The repository is listed, and crawled now.</p>,
      await submissionFacts(admin, given),
    ],
    reason: "optional",
    button: "Approve",
    async perform(admin, given) {
      const result = await admin.approveSubmission({
        id: given("id"),
        reason: optional(given("reason")),
        report: true,
      });
      return [done("The submission is accepted."), result && crawlOutcome(result.crawl)];
    },
  },
  "reject-submission": {
    tab: "approvals",
    subjects: ["id"],
    title: () => "Reject a submission",
    isDestructive: true,
    consequences: async (admin, given) => [
      <p>Its submitter and its owner see the reason.</p>,
      await submissionFacts(admin, given),
    ],
    reason: "required",
    button: "Reject",
    perform: (admin, given) =>
      admin
        .rejectSubmission({ id: given("id"), reason: given("reason") })
        .then(() => done("The submission is rejected.")),
  },
  "require-approval": {
    tab: "approvals",
    title: () => "Require approval",
    consequences: () => <p>New versions wait until someone approves them. Those that install now keep installing.</p>,
    fields: (given) => (
      <Field name="subject" label="Namespace, or an upstream's host" value={given("subject")} required />
    ),
    reason: "optional",
    button: "Require approval",
    async perform(admin, given) {
      const { warning } = await admin.setApproval({
        subject: given("subject"),
        required: true,
        reason: optional(given("reason")),
      });
      return [
        done(`New versions of ${given("subject")} wait for approval.`),
        warning && <Notice tone="warning">{warning}</Notice>,
      ];
    },
  },
  "waive-approval": {
    tab: "approvals",
    subjects: ["subject"],
    title: (given) => `Waive approval for ${given("subject")}`,
    isDestructive: true,
    consequences: () => <Notice tone="warning">New versions are listed without anyone's review.</Notice>,
    reason: "optional",
    button: "Waive approval",
    async perform(admin, given) {
      await admin.setApproval({ subject: given("subject"), required: false, reason: optional(given("reason")) });
      return done(`New versions of ${given("subject")} need no approval.`);
    },
  },
  deny: ruleAction(
    "deny",
    "Deny mirrored packages",
    "What matches stops installing, also if it is stored. Its users see the reason.",
  ),
  allow: ruleAction(
    "allow",
    "Allow mirrored packages",
    "While there is any rule that allows, everything that none allows stops installing.",
  ),
  "remove-rule": {
    tab: "health",
    subjects: ["effect", "rule"],
    title: (given) => `Remove the rule ${given("effect")} ${given("rule")}`,
    isDestructive: true,
    async consequences(admin, given) {
      const allowing = (await admin.listMirrorRules()).rules.filter(({ effect }) => effect === "allow").length;
      const ofAllowance =
        allowing > 1
          ? "What only this rule allows stops installing."
          : "It is the last rule that allows, so everything that is not denied is let in.";
      return (
        <Notice tone="warning">
          {given("effect") === "allow" ? ofAllowance : "What only this rule denies installs again."}
        </Notice>
      );
    },
    reason: "optional",
    button: "Remove",
    async perform(admin, given) {
      const effect = given("effect") === "allow" ? "allow" : "deny";
      await admin.removeMirrorRule({ effect, rule: given("rule"), reason: optional(given("reason")) });
      return done("The rule is removed.");
    },
  },
};
