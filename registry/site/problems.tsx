import type { JSX } from "hono/jsx/jsx-runtime";
import { headingOf, stopsTheCrawl } from "../status/crawl-problems.ts";
import type { ProblemStatus } from "../status/status-schema.ts";
import { Notice } from "../web/layout.tsx";
import { Time } from "../web/parts.tsx";

/** The end of a sentence that says what is failing. */
export function Since({ time }: { time: string | null | undefined }): JSX.Element {
  return (
    <>
      {time && (
        <>
          , since <Time at={time} exact />
        </>
      )}
      .
    </>
  );
}

export function Problems({ problems }: { problems: readonly ProblemStatus[] }): JSX.Element {
  return (
    <>
      {problems.map((status) => (
        <Notice tone={stopsTheCrawl(status) && status.since ? "failed" : "warning"}>
          <strong>
            {headingOf(status)}
            <Since time={status.since} />
          </strong>{" "}
          {status.problem}
        </Notice>
      ))}
    </>
  );
}
