import { createContext, useContext } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { type Scope, targetsOf } from "../domain/access/grants.ts";
import { matchesAnyTarget } from "../domain/access/patterns.ts";
import type { ErrorCode, RegistryError } from "../domain/errors.ts";
import type { NextStep } from "../domain/next-step.ts";
import type { Viewer } from "../http/route.ts";
import { packageUrl } from "./links.ts";
import { Notice, shortened } from "./parts.tsx";
import { keysUrl, withQuery } from "./query.ts";

export const ViewerContext = createContext<Viewer>({
  grants: [],
  maySubmit: false,
  isAdmin: false,
  hasAuthorForms: false,
});

type Link = [href: string, label: string];

/** Without an address: anywhere. */
function may({ grants }: Viewer, scope: Scope, address: string | undefined): boolean {
  const targets = targetsOf(grants, scope);
  return address === undefined ? targets.length > 0 : matchesAnyTarget(targets, address);
}

/** Whether a step is offered depends on who reads, and never on what exists, so it gives no private package away. */
function linkTo(step: NextStep, viewer: Viewer): Link | false {
  const { name, retryUrl, hasAuthorForms } = viewer;
  switch (step.to) {
    case "retry":
      return retryUrl !== undefined && [retryUrl, "Try again"];
    case "sign-in":
      return ["/login", name === undefined ? "Sign in" : "Sign in again"];
    case "github-sign-in":
      return [withQuery("/login/github", { next: retryUrl ?? "/submit" }), "Sign in with GitHub"];
    case "account":
      return name !== undefined && ["/account", "See what you may do"];
    case "search":
      return [withQuery("/search", { q: step.text }), step.text ? `Search for ${step.text}` : "Browse the registry"];
    case "package":
      return [packageUrl(step.address), `Go to ${step.address}`];
    case "status":
      return [packageUrl(step.address, "status"), "See the status of every tag"];
    case "versions":
      return [packageUrl(step.address, "versions"), "See all versions"];
    case "submit":
    case "resubmit": {
      const label = step.to === "resubmit" ? "Have it checked now" : `Submit ${step.repository ?? "a repository"}`;
      return hasAuthorForms && [withQuery("/submit", { repository: step.repository }), label];
    }
    case "keys": {
      const { namespace, provider } = step;
      const label = `Manage the keys of ${provider ? `${namespace}/${provider}` : namespace}`;
      return hasAuthorForms && [keysUrl(namespace, provider), label];
    }
    case "add":
      return may(viewer, "admin", step.address) && ["/admin/actions/add", "Add a repository"];
    case "crawl": {
      const { address } = step;
      const label = address ? "Crawl it now" : "Crawl now";
      return may(viewer, "admin", address) && [withQuery("/admin/actions/crawl", { address }), label];
    }
    case "manage":
      return (
        may(viewer, "approve", step.address) && [withQuery("/admin/package", { address: step.address }), "Manage it"]
      );
  }
}

/** Links to those of the steps that the reader may take. `prominent` makes buttons of them. */
export function NextSteps({
  steps,
  prominent,
}: {
  steps: readonly NextStep[];
  prominent?: boolean;
}): JSX.Element | null {
  const viewer = useContext(ViewerContext);
  const links = new Map(steps.map((step) => linkTo(step, viewer)).filter((link) => link !== false));
  if (links.size === 0) return null;
  return (
    <p class="actions next">
      {[...links].map(([href, label], at) => (
        <a href={href} class={prominent ? (at === 0 ? "button" : "button secondary") : undefined}>
          {label}
        </a>
      ))}
    </p>
  );
}

const RETRY: NextStep[] = [{ to: "retry" }];

const STEPS_OF: Partial<Record<ErrorCode, NextStep[]>> = {
  unauthenticated: [{ to: "sign-in" }],
  "request-timeout": RETRY,
  conflict: RETRY,
  "too-large": RETRY,
  "rate-limited": RETRY,
  internal: RETRY,
  "upstream-unavailable": RETRY,
  "not-ready": RETRY,
};

type ShownError = Pick<RegistryError, "code" | "message" | "next">;

/** The error's own steps, or else those that follow from its code. */
export const stepsAfter = ({ code, next }: ShownError): readonly NextStep[] =>
  next.length > 0 ? next : (STEPS_OF[code] ?? []);

/** An error above the form that caused it. Sending that again is the way to retry, so no link does. */
export function FormError({ error }: { error: ShownError }): JSX.Element {
  return (
    <div role="alert">
      <Notice tone="failed">
        {shortened(error.message)}
        <NextSteps steps={stepsAfter(error).filter(({ to }) => to !== "retry")} />
      </Notice>
    </div>
  );
}
