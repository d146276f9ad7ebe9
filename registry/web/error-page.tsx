import { addressOf } from "../domain/address.ts";
import type { RegistryError } from "../domain/errors.ts";
import { renderPage } from "./layout.tsx";

/** The words are the same whether a package is missing or private. */
export function errorPage(error: RegistryError, path: string): Promise<Response> {
  const title = error.status === 404 ? "Not found" : error.status < 500 ? "That did not work" : "Something went wrong";
  const [, root, ...rest] = path.split("/");
  const address = addressOf(rest.slice(0, root === "modules" ? 3 : 2).join("/"));
  const name = error.status === 404 && address?.name;
  return renderPage(
    { title, status: error.status, narrow: true, headers: { "cache-control": "no-store" } },
    <>
      <h1>{title}</h1>
      <p class="lead">{error.message}</p>
      <p class="actions">
        <a class="button" href={name ? `/search?q=${name}` : "/search"}>
          {name ? `Search for ${name}` : "Browse the registry"}
        </a>
        <a class="button secondary" href="/">
          Home
        </a>
      </p>
    </>,
  );
}
