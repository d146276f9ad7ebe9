import type { Child } from "hono/jsx";
import type { Administration, InputOf } from "../../admin/administration.ts";
import { SCOPES, type Scope } from "../../domain/access/grants.ts";
import { quoted, RegistryError } from "../../domain/errors.ts";
import { parseDuration, SECOND } from "../../domain/time.ts";
import { EVENT_NAMES, FORMATS } from "../../notify/events.ts";
import type { ReceiverSummary } from "../../notify/receivers.ts";
import { Choice, Field } from "../../web/forms.tsx";
import { counted, Facts, Notice, Snippet, Time } from "../../web/parts.tsx";
import { type Action, done, type Given, listIn, named, optional } from "./action.tsx";
import { nameOfReceiver } from "./notifications-page.tsx";
import { describeAccess } from "./tokens-page.tsx";

// The actions on tokens and on receivers of notifications. Each of those has a secret that is shown once.

function shownOnce(label: string, secret: string): Child {
  return (
    <>
      {done(`Copy ${label} now. It is not shown again.`)}
      <Snippet plain label={label} code={secret} />
    </>
  );
}

function secondsIn(text: string): number | undefined {
  if (text.trim() === "") return undefined;
  const milliseconds = parseDuration(text);
  if (milliseconds !== undefined) return milliseconds / SECOND;
  throw new RegistryError("invalid-input", `${quoted(text)} is no duration. Write one such as 12h or 90d.`);
}

async function tokenFacts(admin: Administration, given: Given): Promise<Child> {
  const token = named(await admin.listTokens(), ({ name }) => name === given("name"), "token");
  const used = token.last_used ? <Time at={token.last_used} exact /> : "Never";
  return <Facts facts={{ Access: describeAccess(token), "Last used": used, "Made by": token.made_by }} />;
}

async function receiverIn(admin: Administration, given: Given): Promise<ReceiverSummary> {
  return named(await admin.listReceivers(), ({ id }) => id === given("id"), "receiver");
}

export const SECRET_ACTIONS: Record<string, Action> = {
  "create-token": {
    tab: "tokens",
    title: () => "Create a token",
    consequences: () => <p>Whoever has its secret may do what its scope allows, until it expires or is revoked.</p>,
    fields: (given) => (
      <>
        <Field name="name" label="Name" value={given("name")} required autocomplete="off" />
        <Choice name="scope" label="Scope" value={given("scope")} options={SCOPES} />
        <Field
          name="targets"
          label="Namespaces and packages"
          value={given("targets")}
          required
          hint="With spaces between them. * is all."
        />
        <Field
          name="expires"
          label="Lifetime (optional)"
          value={given("expires")}
          hint="Such as 90d. Empty is as long as is allowed."
        />
      </>
    ),
    reason: "optional",
    button: "Create",
    showsSecret: true,
    async perform(admin, given) {
      const { token } = await admin.createToken({
        name: given("name").trim(),
        scope: given("scope") as Scope,
        targets: listIn(given("targets")) ?? [],
        expires_in: secondsIn(given("expires")),
        reason: optional(given("reason")),
      });
      return shownOnce("the token", token);
    },
  },
  "rotate-token": {
    tab: "tokens",
    subjects: ["name"],
    title: (given) => `Rotate ${given("name")}`,
    isDestructive: true,
    consequences: async (admin, given) => [
      <Notice tone="warning">It gets a new secret. Whatever still sends the old one fails after the overlap.</Notice>,
      await tokenFacts(admin, given),
    ],
    fields: (given) => <Field name="overlap" label="Overlap" value={given("overlap") || "1d"} required />,
    reason: "optional",
    button: "Rotate",
    showsSecret: true,
    async perform(admin, given) {
      const request = { name: given("name"), overlap: secondsIn(given("overlap")), reason: optional(given("reason")) };
      return shownOnce("the token", (await admin.rotateToken(request)).token);
    },
  },
  "revoke-token": {
    tab: "tokens",
    subjects: ["name"],
    title: (given) => `Revoke ${given("name")}`,
    isDestructive: true,
    consequences: async (admin, given) => [
      <Notice tone="warning">Whatever uses it fails from its next request on. This cannot be undone.</Notice>,
      await tokenFacts(admin, given),
    ],
    reason: "optional",
    button: "Revoke",
    async perform(admin, given) {
      const { outlasting } = await admin.revokeToken({ name: given("name"), reason: optional(given("reason")) });
      const left = outlasting && `What was made with it still works: ${outlasting.join(", ")}.`;
      return [done(`${given("name")} is revoked.`), left && <Notice tone="warning">{left}</Notice>];
    },
  },
  "add-receiver": {
    tab: "notifications",
    title: () => "Add a receiver",
    consequences: () => <p>From now on it is told what happens, to private packages too.</p>,
    fields: (given) => (
      <>
        <Field name="url" label="URL" type="url" required autocomplete="off" hint="Only its origin is shown later." />
        <Field name="name" label="Name (optional)" value={given("name")} autocomplete="off" />
        <Choice name="format" label="Format" value={given("format")} options={FORMATS} />
        <Field
          name="namespaces"
          label="Namespaces (optional)"
          value={given("namespaces")}
          hint="Empty is the whole registry."
        />
        <Field
          name="events"
          label="Events (optional)"
          value={given("events")}
          hint={`Empty is all of ${EVENT_NAMES.join(", ")}.`}
        />
      </>
    ),
    reason: "optional",
    button: "Add",
    showsSecret: true,
    async perform(admin, given) {
      const { secret } = await admin.addReceiver({
        url: given("url"),
        name: optional(given("name")),
        format: given("format") as InputOf<"addReceiver">["format"],
        namespaces: listIn(given("namespaces")),
        events: listIn(given("events")),
        reason: optional(given("reason")),
      });
      return shownOnce("the signing secret", secret);
    },
  },
  "test-receiver": {
    tab: "notifications",
    subjects: ["id"],
    title: () => "Test a receiver",
    consequences: async (admin, given) => (
      <p>One message is sent to {nameOfReceiver(await receiverIn(admin, given))}.</p>
    ),
    button: "Send",
    async perform(admin, given) {
      const { failure } = await admin.testReceiver({ id: given("id") });
      return failure ? <Notice tone="failed">It did not arrive. {failure}</Notice> : done("It arrived.");
    },
  },
  "remove-receiver": {
    tab: "notifications",
    subjects: ["id"],
    title: () => "Remove a receiver",
    isDestructive: true,
    async consequences(admin, given) {
      const receiver = await receiverIn(admin, given);
      const dropped = receiver.waiting > 0 ? ` It loses ${counted(receiver.waiting, "unsent notification")}.` : "";
      return <Notice tone="warning">{`Nothing more is sent to ${nameOfReceiver(receiver)}.${dropped}`}</Notice>;
    },
    reason: "optional",
    button: "Remove",
    async perform(admin, given) {
      await admin.removeReceiver({ id: given("id"), reason: optional(given("reason")) });
      return done("The receiver is removed.");
    },
  },
};
