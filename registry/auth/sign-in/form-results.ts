import { HOUR } from "../../domain/time.ts";
import type { AuthorStores } from "../../ports/author-stores.ts";
import type { Ports } from "../../ports/ports.ts";
import { type Values, withQuery } from "../../web/query.ts";
import { digestOf, randomSecret, seal, unseal } from "../secrets.ts";
import { redirect } from "./browser.ts";

// A form is answered with a redirect, and its result is kept, so that a reload neither sends it again nor loses it.

/** Stated in docs/reference/limits.md. */
const KEPT = { milliseconds: 8 * HOUR, forEachSender: 10 };

export type FormResultPorts = Pick<AuthorStores, "formResults"> & Pick<Ports, "clock">;

/** `sender` is any text that stands for one person or one session. */
export interface ResultPage<T> {
  /** Keeps the result, and sends the browser to the page. */
  redirectTo(sender: string, query: Values, result: T): Promise<Response>;
  /** The result that the page's URL names, if it names one. Only its sender gets it. */
  read(sender: string, id: string | undefined): Promise<T | "expired" | undefined>;
  /** For a form whose result must not be kept: notes that it was sent, and says whether it had been before. */
  isRepeat(sender: string, formId: string): Promise<boolean>;
}

/** A result may repeat what was typed, which may be a secret. So it is sealed with its id, which only the URL has. */
export function resultsAt<T>({ formResults, clock }: FormResultPorts, path: string): ResultPage<T> {
  const rowOf = (id: string): Promise<string> => digestOf(`${path} ${id}`);

  async function keep(sender: string, id: string, result: T | null): Promise<void> {
    const now = clock.now();
    const row = { id: await rowOf(id), sender: await digestOf(sender), sealed: await seal(JSON.stringify(result), id) };
    await formResults.put({ ...row, expiresAt: now + KEPT.milliseconds }, KEPT.forEachSender, now);
  }

  async function read(sender: string, id: string | undefined): Promise<T | "expired" | undefined> {
    if (!id) return undefined;
    const sealed = await formResults.get(await rowOf(id), await digestOf(sender), clock.now());
    return sealed === undefined ? "expired" : (JSON.parse(await unseal(sealed, id)) ?? undefined);
  }

  return {
    read,
    async redirectTo(sender, query, result) {
      const id = randomSecret();
      await keep(sender, id, result);
      return redirect(withQuery(path, { ...query, result: id }));
    },
    async isRepeat(sender, formId) {
      if (!formId) return false;
      if ((await read(sender, formId)) !== "expired") return true;
      await keep(sender, formId, null);
      return false;
    },
  };
}
