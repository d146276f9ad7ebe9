import type { JSX } from "hono/jsx/jsx-runtime";
import { headingOf, stopsTheCrawl } from "../status/crawl-problems.ts";
import type { ProblemStatus } from "../status/status-schema.ts";
import { Notice, shortened, Time, type Tone } from "../web/parts.tsx";

type FailureProps = { tone: Tone; heading: string; since?: string | null; problem: string };

export function Failure({ tone, heading, since, problem }: FailureProps): JSX.Element {
  return (
    <Notice tone={tone}>
      <strong>
        {heading}
        {since && [", since ", <Time at={since} exact />]}.
      </strong>{" "}
      {shortened(problem)}
    </Notice>
  );
}

export function crawlFailure(status: ProblemStatus): JSX.Element {
  const tone = stopsTheCrawl(status) && status.since ? "failed" : "warning";
  return <Failure {...status} tone={tone} heading={headingOf(status)} />;
}
