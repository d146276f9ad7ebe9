import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { keyIdOf } from "../../domain/keyring.ts";
import type { Page } from "../../http/route.ts";
import type { PackageStatus, VersionStatus } from "../../status/status-schema.ts";
import { Button, PostForm } from "../../web/forms.tsx";
import { packageUrl } from "../../web/links.ts";
import { counted, lines, Notice, StateBadge, Table } from "../../web/parts.tsx";
import type { User } from "../author.ts";
import { authorPage, keysUrl } from "./page.tsx";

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

function Summary({ versions, kind, problem, last_checked }: PackageStatus): JSX.Element {
  if (last_checked === null) return <Notice tone="info">Its releases are still being checked.</Notice>;
  if (problem) return <Notice tone="warning">The last crawl did not finish. {problem}</Notice>;
  const total = versions.filter(({ state }) => state !== "ignored").length;
  const listed = versions.filter(({ state }) => state === "listed").length;
  if (total === 0) {
    const remedy = kind === "provider" ? "Publish a release with a tag such as v1.0.0" : "Push a tag such as v1.0.0";
    return <Notice tone="warning">The repository is watched, and has no version yet. {remedy}.</Notice>;
  }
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
  const lacksKey = kind === "provider" && !keys.some(({ state }) => state === "active" || state === "expiring");
  const keysLabel = lacksKey ? "Add your signing key" : "Manage signing keys";
  return authorPage(
    { title: address, refreshSeconds: status.last_checked === null ? 3 : undefined },
    <>
      <Summary {...status} />
      {lacksKey && (
        <Notice tone="info">
          No key of yours signs this provider here. Add it, so that users' clients verify your own signature.
        </Notice>
      )}
      <PostForm class="actions" action="/submit" session={user} values={{ repository }}>
        {kind === "provider" && <Button secondary={!lacksKey} href={keysUrl(namespace, name)} label={keysLabel} />}
        <Button secondary href={packageUrl(address)} label="View its page" />
        <Button secondary label="Check again" />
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
