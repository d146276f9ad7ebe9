import { addressOf } from "../domain/address.ts";
import type { RegistryError } from "../domain/errors.ts";
import type { NextStep } from "../domain/next-step.ts";
import { headersOf } from "../http/errors.ts";
import type { Page } from "../http/route.ts";
import { renderPage } from "./layout.tsx";
import { MIRRORED_PAGES } from "./links.ts";
import { NextSteps, stepsAfter } from "./next-steps.tsx";
import { shortened } from "./parts.tsx";

const REFRESH_UNTIL_READY = 3;
const MIRRORED_PREFIX = new RegExp(`^/${MIRRORED_PAGES}/[^/]+`);

function titleOf({ code, status }: RegistryError): string {
  if (code === "not-found") return "Not found";
  if (code === "not-ready") return "Not ready yet";
  return status < 500 ? "That did not work" : "Something went wrong";
}

/** The name of the package that a path seems to be about. */
function nameIn(path: string): string | undefined {
  const [, root, ...rest] = path.replace(MIRRORED_PREFIX, "").split("/");
  return root === "modules" || root === "providers" ? addressOf(rest.slice(0, 2).join("/"))?.name : undefined;
}

/** The words are the same whether a package is missing or private. Only a page that was read is loaded again. */
export function errorPage(error: RegistryError, path: string, isReading: boolean): Page {
  const { code, status } = error;
  const search: NextStep = { to: "search", text: code === "not-found" ? nameIn(path) : undefined };
  return renderPage(
    {
      title: titleOf(error),
      status,
      narrow: true,
      refreshSeconds: code === "not-ready" && isReading ? REFRESH_UNTIL_READY : undefined,
      headers: { "cache-control": "no-store", ...headersOf(error) },
    },
    <>
      <p class="lead">{shortened(error.message)}</p>
      <NextSteps prominent steps={[...stepsAfter(error), search]} />
    </>,
  );
}
