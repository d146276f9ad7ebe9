import { randomSecret } from "../../auth/secrets.ts";
import { redirect } from "../../auth/sign-in/browser.ts";
import { RegistryError } from "../../domain/errors.ts";
import { HOUR } from "../../domain/time.ts";
import { type Values, withQuery } from "../../web/query.ts";
import type { AuthorPorts, User } from "../author.ts";

// A form is answered with a redirect, and its result is kept, so that a reload neither sends it again nor loses it.

/** Stated in docs/reference/limits.md. */
const KEPT = { milliseconds: 8 * HOUR, forEachAuthor: 10 };

export type FormFailure = Pick<RegistryError, "code" | "status" | "message" | "next">;

/** For `catch`: an expected failure is shown on the form that caused it. */
export function failureOf(error: unknown): FormFailure {
  if (!(error instanceof RegistryError)) throw error;
  const { code, status, message, next } = error;
  return { code, status, message, next };
}

export interface ResultPage<T> {
  /** Keeps the result, and sends the browser to the page. */
  redirectTo(user: User, query: Values, result: T): Promise<Response>;
  /** The result that the page's URL names, if it names one. Only its author gets it. */
  read(user: User, id: string | undefined): Promise<T | "expired" | undefined>;
}

export function resultsAt<T>({ formResults, clock }: AuthorPorts, path: string): ResultPage<T> {
  return {
    async redirectTo({ key: author }, query, result) {
      const [id, now] = [randomSecret(), clock.now()];
      const kept = { id: `${path} ${id}`, author, json: JSON.stringify(result), expiresAt: now + KEPT.milliseconds };
      await formResults.put(kept, KEPT.forEachAuthor, now);
      return redirect(withQuery(path, { ...query, result: id }));
    },
    async read({ key: author }, id) {
      if (!id) return undefined;
      const json = await formResults.get(`${path} ${id}`, author, clock.now());
      return json === undefined ? "expired" : (JSON.parse(json) as T);
    },
  };
}
