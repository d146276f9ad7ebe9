import { addressOf } from "../domain/address.ts";
import type { RegistryError } from "../domain/errors.ts";
import { headersOf } from "../http/errors.ts";
import type { Page } from "../http/route.ts";
import { Button } from "./forms.tsx";
import { renderPage } from "./layout.tsx";
import { shortened } from "./parts.tsx";

/** The words are the same whether a package is missing or private. */
export function errorPage(error: RegistryError, path: string): Page {
  const title = error.status === 404 ? "Not found" : error.status < 500 ? "That did not work" : "Something went wrong";
  const [, root, ...rest] = path.split("/");
  const address = addressOf(rest.slice(0, root === "modules" ? 3 : 2).join("/"));
  const name = error.status === 404 && address?.name;
  const [href, label] = name
    ? [`/search?q=${name}`, `Search for ${name}`]
    : error.status === 401 || error.status === 403
      ? ["/login", "Sign in"]
      : ["/search", "Browse the registry"];
  return renderPage(
    { title, status: error.status, narrow: true, headers: { "cache-control": "no-store", ...headersOf(error) } },
    <>
      <p class="lead">{shortened(error.message)}</p>
      <p class="actions">
        <Button href={href} label={label} />
        <Button secondary href="/" label="Home" />
      </p>
    </>,
  );
}
