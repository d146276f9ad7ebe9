import type { JSX } from "hono/jsx/jsx-runtime";
import { type DescribedVersion, isListed } from "../../catalog/describe-package.ts";
import { clipped, quoted } from "../../domain/errors.ts";
import { versionInTag } from "../../domain/monorepo.ts";
import { canonicalVersion, compareVersions } from "../../domain/version.ts";
import type { Page } from "../../http/route.ts";
import { crawlSteps, remedyFor, stepsFor } from "../../status/remedies.ts";
import type { PackageStatus, VersionStatus } from "../../status/status-schema.ts";
import { StateStatement } from "../../status/trust-badge.tsx";
import { type Place, placeUrl, redirect } from "../../web/links.ts";
import { NextSteps } from "../../web/next-steps.tsx";
import { Time } from "../../web/parts.tsx";
import { ConditionNotice } from "../problems.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";

const NEAREST_EACH_WAY = 2;
const LONGEST_TAG_SHOWN = 120;

export function NextAttempt({ next_attempt, kind }: VersionStatus & Pick<PackageStatus, "kind">): JSX.Element | null {
  return next_attempt ? (
    <p class="hint">
      It is tried again after <Time at={next_attempt} exact />, or when{" "}
      {kind === "provider" ? "its files or the keys change" : "the tag is moved"}.
    </p>
  ) : null;
}

/** The tag that a path starts with, which may have slashes, and what follows it. */
function splitTag({ versions, tag_prefix }: PackageStatus, path: string): [tag: string, rest: string] {
  const starts = (tag: string): boolean => `${path}/`.startsWith(`${tag}/`);
  const skipped = tag_prefix && path.startsWith(tag_prefix) ? tag_prefix.length : 0;
  const tag =
    versions.find(({ state, version }) => state === "ignored" && starts(version))?.version ??
    path.slice(0, `${path}/`.indexOf("/", skipped));
  return [tag, path.slice(tag.length + 1)];
}

/** Those that install, on either side of a version, and the latest. Newest first. */
function nearestTo(version: string | undefined, { versions, latest }: PackageRequest): DescribedVersion[] {
  const listed = versions.filter(isListed);
  const newer = version ? listed.filter((entry) => compareVersions(entry.version, version) > 0).length : 0;
  return listed.filter(
    (entry, at) => entry === latest || (at >= newer - NEAREST_EACH_WAY && at < newer + NEAREST_EACH_WAY),
  );
}

function Nearest({
  request,
  version,
  place,
}: {
  request: PackageRequest;
  version?: string;
  place: Place;
}): JSX.Element | null {
  const nearest = nearestTo(version, request);
  if (nearest.length === 0) return null;
  return (
    <>
      <h2>{version ? "The nearest versions that install" : "The newest versions that install"}</h2>
      <ul>
        {nearest.map((entry) => (
          <li>
            <a class="version" href={placeUrl(request.name, entry.version, place)}>
              {entry.version}
            </a>{" "}
            {entry === request.latest && <span class="badge latest">latest</span>}
          </li>
        ))}
      </ul>
    </>
  );
}

/** For a path that starts with none of the package's versions: why that tag is not listed, or that there is none. */
export async function unknownVersionPage(request: PackageRequest, path: string): Promise<Page | Response> {
  const { partition, address, name, query } = request;
  const { isPrivate } = partition.ports;
  const status = await request.readStatus();
  const [tag, rest] = splitTag(status, path);
  const version = canonicalVersion(versionInTag(tag, status.tag_prefix) ?? tag);
  if (version && request.versions.some((entry) => entry.version === version))
    return redirect(placeUrl(name, version, { path: rest, query }));
  // The file may be ahead of the index.
  const entry = status.versions.find((one) => !isListed(one) && (one.version === version || one.version === tag));
  const title = entry ? `${clipped(tag, LONGEST_TAG_SHOWN)} is not listed` : `There is no version ${quoted(tag)}`;
  const place = { path: address.kind === "module" || /^docs(\/|$)/.test(rest) ? rest : "", query };
  return packagePage(
    { ...request, shown: undefined },
    { tab: "Versions", title, status: 404 },
    <>
      <h2>{title}</h2>
      {entry ? (
        <StateStatement verdict={entry} remedy={remedyFor(status, entry)}>
          <NextAttempt {...entry} kind={status.kind} />
          <NextSteps steps={stepsFor(status, entry, isPrivate)} />
        </StateStatement>
      ) : (
        <>
          <ConditionNotice status={status} />
          {version && status.last_checked && !status.problem && (
            <p>
              No such tag was seen at the last check, <Time at={status.last_checked} exact />.
            </p>
          )}
          {version ? <NextSteps steps={crawlSteps(status, isPrivate)} /> : <p>A version is written like 1.2.3.</p>}
        </>
      )}
      <Nearest request={request} version={version} place={place} />
      <NextSteps
        steps={[
          { to: "versions", address: name },
          { to: "status", address: name },
        ]}
      />
    </>,
  );
}
