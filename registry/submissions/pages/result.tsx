import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { keyIdOf } from "../../domain/keyring.ts";
import type { Page } from "../../http/route.ts";
import { conditionOf, crawlSteps, keySteps } from "../../status/remedies.ts";
import type { PackageStatus, VersionStatus } from "../../status/status-schema.ts";
import { Button, PostForm } from "../../web/forms.tsx";
import { packageUrl } from "../../web/links.ts";
import { counted, lines, Notice, StateBadge, Table } from "../../web/parts.tsx";
import { keysUrl } from "../../web/query.ts";
import type { User } from "../author.ts";
import { authorPage } from "./page.tsx";

const MOST_SHOWN = 200;
const TRUST = {
  countersigned: "Attested by this registry, not by a key of yours.",
  unsigned: "Served without a key.",
  unchecked: "Imported, and not verified yet.",
};

function explain({ reason, trust, signer = "", commit }: VersionStatus): string {
  if (reason) return reason;
  if (trust) return trust === "signed" ? `Signed with key ${keyIdOf(signer)}.` : TRUST[trust];
  return commit ? `Pinned to commit ${commit.slice(0, 12)}.` : "";
}

function Summary(status: PackageStatus): JSX.Element {
  const { versions } = status;
  const condition = conditionOf(status);
  if (condition?.kind === "failing") {
    return (
      <Notice tone="warning">
        Its releases could not all be checked, and none is refused for that: {condition.text} The registry tries again
        by itself, or you can now.
      </Notice>
    );
  }
  if (condition?.kind === "never-crawled") return <Notice tone="info">Its releases are still being checked.</Notice>;
  if (condition) {
    return (
      <Notice tone="warning">
        {condition.heading}. {condition.text}
      </Notice>
    );
  }
  const total = versions.filter(({ state }) => state !== "ignored").length;
  const listed = versions.filter(({ state }) => state === "listed").length;
  return (
    <Notice tone={listed === total ? "passed" : "warning"}>
      Listed: {listed} of {counted(total, "version")}.
    </Notice>
  );
}

function versionRow(entry: VersionStatus): Child[] {
  return [
    <span class="version">{entry.version}</span>,
    <>
      <StateBadge state={entry.state} /> {explain(entry)}
      <div class="hint">{lines(entry.notes)}</div>
    </>,
  ];
}

/** What became of each of a package's versions, and what its author can do next. */
export function resultPage(status: PackageStatus, user: User): Page {
  const { address, kind, keys, versions, repository } = status;
  const [namespace = "", name] = address.split("/");
  const hasKeys = keySteps(status, false).length > 0;
  const lacksKey = hasKeys && !keys.some(({ state }) => state === "active" || state === "expiring");
  const keysLabel = lacksKey ? "Add your signing key" : "Manage signing keys";
  return authorPage(
    { title: address, refreshSeconds: status.last_checked === null && !status.uploaded ? 3 : undefined },
    <>
      <Summary {...status} />
      {lacksKey && (
        <Notice tone="info">
          No key of yours signs this provider here. Add it, so that users' clients verify your own signature.
        </Notice>
      )}
      <PostForm class="actions" action="/submit" session={user} values={{ repository }}>
        {hasKeys && <Button secondary={!lacksKey} href={keysUrl(namespace, name)} label={keysLabel} />}
        <Button secondary href={packageUrl(address)} label="View its page" />
        {crawlSteps(status, false).some(({ to }) => to === "resubmit") && <Button secondary label="Check again" />}
      </PostForm>
      <Table title="Versions" head={["Version", "Result"]} rows={versions.slice(0, MOST_SHOWN).map(versionRow)} />
      {versions.length > MOST_SHOWN && (
        <p class="hint">
          These are the newest {MOST_SHOWN}. <a href={`/api/v1/${kind}s/${address}/status`}>All of them, as JSON</a>
        </p>
      )}
    </>,
  );
}
