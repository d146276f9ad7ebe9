import type { Child } from "hono/jsx";
import type { InputOf } from "../../admin/administration.ts";
import { describeTags, type Found } from "../../crawls/add-request.ts";
import { Field } from "../../web/forms.tsx";
import { counted, Notice, Table } from "../../web/parts.tsx";
import { type Action, type Given, optional } from "./action.tsx";
import { crawlOutcome } from "./crawl-outcome.tsx";

const ROWS_SHOWN = 200;

const STATES: Record<Found["state"], string> = { new: "New", watched: "Already watched", skipped: "Skipped" };

const FIELDS = {
  address: [
    "Address (optional)",
    "Such as acme/net/aws, where the repository's name does not give it. For a group, a namespace.",
  ],
  directory: ["Directory (optional)", "A monorepo's module's folder, such as modules/net."],
  tag_prefix: ["Tag prefix (optional)", "What its tags have before the version, such as net- in net-v1.0.0."],
} as const;

function requestOf(given: Given): InputOf<"add"> {
  return {
    repository: given("repository").trim(),
    address: optional(given("address")),
    directory: optional(given("directory")),
    tag_prefix: optional(given("tag_prefix")),
    reason: optional(given("reason")),
  };
}

function foundTable(found: readonly Found[]): Child {
  const rows = found.slice(0, ROWS_SHOWN).map((one) => [
    <>
      {one.package ?? "No address"}
      <div class="hint breaking">{one.repository}</div>
    </>,
    <>
      {STATES[one.state]}
      {one.private && ", private"}
      <div class="hint">{one.reason ?? (one.versions && describeTags(one.versions))}</div>
    </>,
  ]);
  return <Table head={["Package", "State"]} rows={rows} total={found.length} />;
}

export const ADD_ACTION: Action = {
  tab: "packages",
  title: () => "Add a repository",
  consequences: () => <p>It is watched from now on, and its releases that pass the checks are listed.</p>,
  fields: (given) => (
    <>
      <Field
        name="repository"
        label="Repository"
        value={given("repository")}
        required
        hint="Its URL, or OWNER/REPO on GitHub. An owner or a group stands for all of theirs."
      />
      {Object.entries(FIELDS).map(([name, [label, hint]]) => (
        <Field name={name} label={label} value={given(name)} hint={hint} />
      ))}
    </>
  ),
  reason: "optional",
  button: "Add",
  async preview(admin, given) {
    const { found = [] } = await admin.add({ ...requestOf(given), dry_run: true });
    const count = found.filter(({ state }) => state === "new").length;
    return [
      <Notice tone="info">{counted(count, "package")} would be added. Nothing was changed.</Notice>,
      foundTable(found),
    ];
  },
  async perform(admin, given) {
    const { crawl, private_crawl, found = [] } = await admin.add(requestOf(given));
    const crawls = [crawl, private_crawl].flatMap((one) => one ?? []);
    return [crawls.map(crawlOutcome), foundTable(found.filter((one) => one.state === "skipped" && one.package))];
  },
};
