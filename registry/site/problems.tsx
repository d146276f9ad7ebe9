import type { JSX } from "hono/jsx/jsx-runtime";
import type { NextStep } from "../domain/next-step.ts";
import { headingOf, stopsTheCrawl } from "../status/crawl-problems.ts";
import { conditionOf } from "../status/remedies.ts";
import type { PackageStatus, ProblemStatus } from "../status/status-schema.ts";
import { NextSteps } from "../web/next-steps.tsx";
import { Notice, shortened, Time, type Tone } from "../web/parts.tsx";

type FailureProps = { tone: Tone; heading: string; since?: string | null; problem: string; steps: readonly NextStep[] };

function Failure({ tone, heading, since, problem, steps }: FailureProps): JSX.Element {
  return (
    <Notice tone={tone}>
      <strong>
        {heading}
        {since && [", since ", <Time at={since} exact />]}.
      </strong>{" "}
      {shortened(problem)}
      <NextSteps steps={steps} />
    </Notice>
  );
}

export function crawlFailure(status: ProblemStatus): JSX.Element {
  const tone = stopsTheCrawl(status) && status.since ? "failed" : "warning";
  return (
    <Failure
      {...status}
      tone={tone}
      heading={headingOf(status)}
      steps={stopsTheCrawl(status) ? [{ to: "crawl" }] : []}
    />
  );
}

/** Why a package has no versions, or may lack some. Nothing if all is well. */
export function ConditionNotice({
  status,
  steps = [],
}: {
  status: PackageStatus;
  steps?: readonly NextStep[];
}): JSX.Element | null {
  const condition = conditionOf(status);
  if (!condition) return null;
  const { kind, text } = condition;
  const tone = kind === "never-crawled" ? "info" : kind === "no-tags" ? "warning" : "failed";
  return <Failure {...condition} tone={tone} problem={text} steps={steps} />;
}
