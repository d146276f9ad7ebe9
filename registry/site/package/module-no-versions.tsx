import type { JSX } from "hono/jsx/jsx-runtime";
import type { PackageStatus } from "../../status/status-schema.ts";
import { packageUrl } from "../../web/links.ts";
import { counted, Time } from "../../web/parts.tsx";
import { type PackageRequest, SourceLink } from "./frame.tsx";

/** Why a module has no version, and what gives it one. */
export function WhyNoVersions({
  name,
  source,
  status,
}: Pick<PackageRequest, "name" | "source"> & { status: PackageStatus }): JSX.Element {
  const tab = <a href={packageUrl(name, "status")}>The status tab</a>;
  if (status.versions.length > 0) {
    return (
      <>
        It has {counted(status.versions.length, "tag")} and none is listed. {tab} says why.
      </>
    );
  }
  if (status.problem) return <>Its repository could not be checked. {tab} says why.</>;
  if (status.uploaded)
    return (
      <>
        Its versions are uploaded with <code>publish module</code>, and it has none.
      </>
    );
  const repository = source ? <SourceLink url={source}>its repository</SourceLink> : "its repository";
  return (
    <>
      {status.last_checked ? (
        <>
          It had no tags at the last check, on <Time at={status.last_checked} />.
        </>
      ) : (
        "No tag is known, and it has not been checked from here."
      )}{" "}
      To release a version, push a tag such as <code>{status.tag_prefix}v1.0.0</code> to {repository}. {tab} shows what
      the next check finds.
    </>
  );
}
