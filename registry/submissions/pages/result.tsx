import type { JSX } from "hono/jsx/jsx-runtime";
import { keyIdOf } from "../../domain/keyring.ts";
import type { PackageStatus, VersionStatus } from "../../status/status-schema.ts";
import { CsrfField, Notice } from "../../web/layout.tsx";
import { packageUrl } from "../../web/links.ts";
import type { User } from "../author.ts";
import { keysUrl } from "./page.tsx";

const MOST_SHOWN = 200;
const BADGES: Partial<Record<VersionStatus["state"], string>> = { listed: "passed", refused: "failed", ignored: "" };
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

function Summary({ status: { versions, kind, problem } }: { status: PackageStatus }): JSX.Element {
  if (problem) return <Notice tone="warning">The last crawl did not finish. {problem}</Notice>;
  const counted = versions.filter(({ state }) => state !== "ignored").length;
  const listed = versions.filter(({ state }) => state === "listed").length;
  if (counted === 0) {
    const remedy = kind === "provider" ? "Publish a release with a tag such as v1.0.0" : "Push a tag such as v1.0.0";
    return <Notice tone="warning">The repository is watched, and has no version yet. {remedy}.</Notice>;
  }
  return (
    <Notice tone={listed === counted ? "passed" : "warning"}>
      Listed: {listed} of {counted} {counted === 1 ? "version" : "versions"}.
    </Notice>
  );
}

function Versions({ versions }: { versions: VersionStatus[] }): JSX.Element {
  return (
    <>
      <h2>Versions</h2>
      <table>
        <thead>
          <tr>
            <th>Version</th>
            <th>Result</th>
          </tr>
        </thead>
        <tbody>
          {versions.slice(0, MOST_SHOWN).map((entry) => (
            <tr>
              <th scope="row">{entry.version}</th>
              <td class="breaking">
                <span class={`badge ${BADGES[entry.state] ?? "warning"}`}>{entry.state}</span> {explain(entry)}
                {entry.notes.map((note) => (
                  <div class="hint">{note}</div>
                ))}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

interface Props {
  status: PackageStatus;
  user: User;
  isCrawling: boolean;
}

/** What became of each of a package's versions, and what its author can do next. */
export function CrawlResult({ status, user, isCrawling }: Props): JSX.Element {
  const { address, kind, keys, versions, repository } = status;
  const [namespace = "", name] = address.split("/");
  const lacksKey = kind === "provider" && !keys.some(({ state }) => state === "active" || state === "expiring");
  return (
    <>
      {isCrawling ? <Notice tone="info">Its releases are still being checked.</Notice> : <Summary status={status} />}
      {lacksKey && (
        <Notice tone="info">
          No key of yours signs this provider here. Add it, so that users' clients verify your own signature.
        </Notice>
      )}
      <form class="actions" method="post" action="/submit">
        <CsrfField session={user} />
        <input type="hidden" name="repository" value={repository} />
        {kind === "provider" && (
          <a class={lacksKey ? "button" : "button secondary"} href={keysUrl(namespace, name)}>
            {lacksKey ? "Add your signing key" : "Manage signing keys"}
          </a>
        )}
        <a class="button secondary" href={packageUrl(address)}>
          View its page
        </a>
        <button class="button secondary" type="submit">
          Check again
        </button>
      </form>
      {versions.length > 0 && <Versions versions={versions} />}
      {versions.length > MOST_SHOWN && (
        <p class="hint">
          These are the newest {MOST_SHOWN}. <a href={`/api/v1/${kind}s/${address}/status`}>All of them, as JSON</a>
        </p>
      )}
    </>
  );
}
