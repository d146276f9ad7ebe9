import * as z from "zod";
import { LARGEST_BUNDLE } from "../../registry/admin/file-bundle.ts";
import { type Bytes, readAll, textIn } from "../../registry/domain/bytes.ts";
import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { MINUTE, sleep } from "../../registry/domain/time.ts";

const ATTEMPTS = 5;
const FIRST_RETRY_MILLISECONDS = 200;
const TIMEOUT = 10 * MINUTE;

const errorSchema = z.object({ errors: z.array(z.string()) });

/** The registry as a whole cannot be used, so there is no point in trying the next file. */
export class Unusable extends RegistryError {}

async function failureOf(response: Response, url: string): Promise<RegistryError> {
  const said = errorSchema.safeParse(await response.json().catch(() => undefined)).data?.errors.join(" ");
  const message = `${url} answered ${response.status}. ${said ?? "Check that --registry names the registry itself."}`;
  const isAboutContent = said !== undefined && [400, 409, 413, 422].includes(response.status);
  return isAboutContent
    ? new RegistryError(response.status === 409 ? "conflict" : "invalid-file", said)
    : new Unusable("upstream-unavailable", message);
}

/** A route is a method, a space and a path. Every call may be repeated safely. */
export interface AdminClient {
  call<T>(route: string, body: Bytes | string | undefined, read: (answer: Response) => Promise<T>): Promise<T>;
  send(route: string, body?: Bytes | string): Promise<Uint8Array>;
  json<T>(schema: z.ZodType<T>, route: string, body?: Bytes | string): Promise<T>;
}

export function adminClient(registry: string, token: string, signal: AbortSignal): AdminClient {
  const { origin } = new URL(registry);

  async function call<T>(
    route: string,
    body: Bytes | string | undefined,
    read: (answer: Response) => Promise<T>,
  ): Promise<T> {
    const [method, path] = route.split(" ");
    const headers = { authorization: `Bearer ${token}` };
    for (let attempt = 1; ; attempt++) {
      signal.throwIfAborted();
      let failure: RegistryError;
      try {
        const init = { method, headers, body, signal: AbortSignal.timeout(TIMEOUT) };
        const response = await fetch(registry + path, { ...init, redirect: "manual" });
        if (response.ok) return await read(response);
        failure = await failureOf(response, origin);
        if (response.status < 500 && response.status !== 429) throw failure;
      } catch (error) {
        if (error instanceof RegistryError) throw error;
        const cause = messageOf((error as Error).cause ?? error);
        failure = new Unusable("upstream-unavailable", `${origin} cannot be reached: ${cause}. Run the command again.`);
      }
      if (attempt === ATTEMPTS) throw failure;
      await sleep(FIRST_RETRY_MILLISECONDS * 2 ** (attempt - 1), signal);
    }
  }

  const bytesOf = async ({ body }: Response): Promise<Uint8Array> =>
    body ? readAll(body, LARGEST_BUNDLE, "The answer") : new Uint8Array();
  const send = (route: string, body?: Bytes | string): Promise<Uint8Array> => call(route, body, bytesOf);

  async function json<T>(schema: z.ZodType<T>, route: string, body?: Bytes | string): Promise<T> {
    const text = textIn(await send(route, body)) ?? "";
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      throw new Unusable("upstream-unavailable", `${origin} does not answer as a registry does. Check --registry.`);
    }
  }

  return { call, send, json };
}
