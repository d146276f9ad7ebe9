import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { PackageVersion } from "../../domain/package-schema.ts";
import { Facts } from "../../web/parts.tsx";
import { SourceLink } from "./frame.tsx";

/** A package's file may be written by hand, so only a web address becomes a link. */
function linked(url: string | undefined, text?: string): Child {
  return url && /^https?:\/\//i.test(url) ? <SourceLink url={url}>{text}</SourceLink> : url;
}

export function ProvenanceFacts({
  provenance,
  imported,
  approval,
}: Pick<PackageVersion, "provenance" | "imported" | "approval">): JSX.Element {
  const { publisher, repository, commit, ref, pipeline, workflow, triggered_by } = provenance ?? {};
  return (
    <Facts
      facts={{
        "Published by": publisher,
        "Imported from": imported?.from,
        "Imported on": imported?.utc_time.slice(0, 10),
        Repository: linked(repository),
        Commit: commit && <code>{commit}</code>,
        Ref: ref,
        Pipeline: linked(pipeline, pipeline?.replace(/^.*\/(runs|pipelines)\/(\d+).*/, "Run $2")),
        Workflow: workflow,
        "Started by": triggered_by,
        "Approved by": approval?.state === "approved" && [approval.by, approval.reason].filter(Boolean).join(": "),
      }}
    />
  );
}
