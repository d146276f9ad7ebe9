import { countBy, partition, uniq } from "es-toolkit";
import { clipped } from "../domain/errors.ts";
import { groupBy } from "../domain/lists.ts";
import { printable } from "../domain/printable.ts";
import { EVENTS, type Payload, TEST_EVENT } from "./events.ts";

// One message for an incoming webhook, about any number of events. Slack reads no markup in a `rich_text` block's text.

const LINES = 12;
const VERSIONS_NAMED = 5;
const LENGTHS = { package: 120, versions: 150, actor: 80, detail: 300 };

type Element = { type: "text"; text: string; style?: { bold: true } } | { type: "link"; url: string; text: string };

const labelOf = (type: Payload["type"]): string => (type === TEST_EVENT ? "Test message" : EVENTS[type].label);

/** Slack's apps make a link of whatever looks like an address. A word joiner, which is invisible, breaks that up. */
function inert(text: string, length: number): string {
  return clipped(printable(text), length).replace(/:(?=\S)|[@#](?=\S)|\.(?=\p{L})|<(?=[^\s=])/gu, "$&\u2060");
}

function versionsIn(payloads: readonly Payload[]): string {
  const versions = uniq(payloads.flatMap(({ data }) => data.version ?? []));
  const others = versions.length - VERSIONS_NAMED;
  const named = inert(versions.slice(0, VERSIONS_NAMED).join(", "), LENGTHS.versions);
  return others > 0 ? `${named} and ${others} more` : named;
}

/** For events of one type, about one package. */
function lineOf(payloads: readonly Payload[]): Element[] {
  const { type, data } = payloads.at(-1) as Payload;
  const [versions, details] = [versionsIn(payloads), uniq(payloads.map((it) => it.data.detail))];
  const name = inert(data.package ?? (data.private ? "private packages" : ""), LENGTHS.package);
  const rest = [
    versions && ` ${versions}`,
    data.package && data.private && " (private)",
    payloads.every((it) => it.data.actor === data.actor) && `, by ${inert(data.actor, LENGTHS.actor)}`,
    data.detail && details.length === 1 && `. ${inert(data.detail, LENGTHS.detail)}`,
  ];
  const elements: Element[] = [
    { type: "text", text: name ? `${labelOf(type)}: ` : labelOf(type), style: { bold: true } },
    data.url ? { type: "link", url: data.url, text: name } : { type: "text", text: name },
    { type: "text", text: rest.filter(Boolean).join("") },
  ];
  return elements.filter(({ text }) => text !== "");
}

function countsIn(payloads: readonly Payload[]): string {
  const counts = Object.entries(countBy(payloads, ({ type }) => labelOf(type)));
  return counts.map(([label, count]) => `${label} (${count})`).join(", ");
}

/** What a phone's notification shows. Slack reads markup here, so it holds nobody's words. */
function summaryOf(groups: readonly Payload[][]): string {
  const [[first] = [], other] = groups;
  if (!first || other) return countsIn(groups.flat());
  const { type, data } = first;
  return data.package ? `${labelOf(type)}: ${inert(data.package, LENGTHS.package)}` : labelOf(type);
}

export function slackMessage(payloads: readonly Payload[]): object {
  // In the order of each group's last event, so that the last line about a version says how it stands.
  const byLast = [
    ...groupBy(payloads.toReversed(), ({ type, data }) => `${type} ${data.package} ${data.private}`).values(),
  ];
  const groups = byLast.map((group) => group.toReversed()).toReversed();
  // A crawl's many lines must not push out a withdrawal.
  const [routine, urgent] = partition(groups, ([first]) => /^version\.(listed|refused)$/.test(first?.type ?? ""));
  const shown = [...urgent, ...routine].slice(0, LINES);
  const [named, left] = partition(groups, (group) => shown.includes(group));
  const lines = named.map(lineOf);
  if (left.length > 0)
    lines.push([{ type: "text", text: `Also: ${countsIn(left.flat())}. The audit log has them all.` }]);
  return {
    text: summaryOf(groups),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: lines.map((elements) => ({ type: "rich_text", elements: [{ type: "rich_text_section", elements }] })),
  };
}
