import { type Command, Option } from "commander";
import { output } from "../../node/output.ts";
import { readInput } from "../../node/read-input.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { KIB } from "../../registry/domain/limits.ts";
import { EVENT_NAMES, FORMATS } from "../../registry/notify/events.ts";
import type { ReceiverSummary } from "../../registry/notify/receivers.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { adminCommand, changeCommand, repeatable } from "../options.ts";
import { describeMaker } from "./access/makers.ts";

interface AddFlags extends AdminFlags {
  name?: string;
  format: (typeof FORMATS)[number];
  event?: string[];
  namespace?: string[];
}

async function add(given: string, flags: AddFlags): Promise<void> {
  const url = given === "-" ? decodeText(await readInput(given, 8 * KIB, "The URL"), "The URL") : given;
  const { name, format, event: events, namespace: namespaces, reason } = flags;
  const made = await administer(flags, (admin) => admin.addReceiver({ url, name, format, events, namespaces, reason }));
  output.result(made, () => [
    `Receiver ${made.id} at ${made.origin} is added. \`notify test ${made.id}\` sends it a message.`,
    // Slack verifies no signature.
    ...(format === "slack" ? [] : ["Keep its signing secret now, since it cannot be shown again:", made.secret]),
  ]);
}

function describeReceiver(receiver: ReceiverSummary): string[] {
  const { id, name, origin, format, events, namespaces, waiting, dropped, last_success, last_failure } = receiver;
  const facts = [format, events?.join(", ") ?? "all events", namespaces?.join(", ") ?? "the whole registry"];
  const queue = [
    receiver.failing ? "FAILING" : last_success ? "working" : "nothing sent yet",
    waiting > 0 && `${waiting} waiting since ${receiver.waiting_since}, next attempt at ${receiver.next_attempt}`,
    dropped > 0 && `${dropped} dropped`,
  ];
  return [
    `${id}  ${origin}${name ? `  ${name}` : ""}`,
    `  ${[...facts, ...describeMaker(receiver)].join("; ")}`,
    `  ${queue.filter(Boolean).join("; ")}`,
    ...(last_success ? [`  last success ${last_success}`] : []),
    ...(last_failure ? [`  last failure ${last_failure.time}: ${last_failure.message}`] : []),
  ];
}

async function list(flags: AdminFlags): Promise<void> {
  const receivers = await administer(flags, (admin) => admin.listReceivers());
  output.list(receivers, describeReceiver, "There are no receivers. `notify add` adds one.");
}

async function test(id: string, flags: AdminFlags): Promise<void> {
  const result = await administer(flags, (admin) => admin.testReceiver({ id }));
  if (!result.delivered)
    throw new RegistryError("upstream-unavailable", `Receiver ${id} did not take the message. ${result.failure}`);
  output.report(result, () => `Receiver ${id} took the message.`);
}

async function remove(id: string, flags: AdminFlags): Promise<void> {
  await administer(flags, (admin) => admin.removeReceiver({ id, reason: flags.reason }));
  output.info(`Receiver ${id} is removed.`, { id });
}

export function notifyCommand(program: Command): void {
  const notify = program.command("notify").description("send signed webhooks, or Slack messages, about what happens");
  const names = repeatable(/[\s,]+/, String);
  changeCommand(notify, "add", "send notifications to a URL from now on, and print the signing secret")
    .argument("<url>", "or - to read it from standard input, since it may be a secret")
    .option("--name <text>", "what `notify list` calls it")
    .addOption(new Option("--format <format>", "slack is for an incoming webhook").choices(FORMATS).default("json"))
    .option("--event <name>", `only these, or a group such as version; repeatable: ${EVENT_NAMES.join(", ")}`, names)
    .option("--namespace <name>", "only about its packages; * is any text; repeatable", names)
    .action(add);
  adminCommand(notify, "list", "show the receivers, what waits for each, and its last success and failure").action(
    list,
  );
  adminCommand(notify, "test <id>", "send a receiver a test message now").action(test);
  changeCommand(notify, "remove <id>", "remove a receiver, and what waits for it").action(remove);
}
