import { omit } from "es-toolkit";
import { type Administration, administrationBy, checkedInput } from "../registry/admin/administration.ts";
import type { AdminOperation } from "../registry/admin/operation.ts";
import { hasBody, pathFieldsOf } from "../registry/admin/operation-routes.ts";
import { withoutSecret } from "../registry/auth/tokens.ts";
import { isErrorCode, RegistryError } from "../registry/domain/errors.ts";
import { API_PATH, type RequestLine } from "../registry/http/route.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import { type ApiClient, ApiError } from "./net/api-client.ts";

const OLDER_SERVER = "That registry runs an older release, which cannot do this. Upgrade it first.";

/** The error that the same mistake has on the server's machine. The input has passed this release's check. */
export function asLocalError(error: unknown): never {
  if (!(error instanceof ApiError) || !error.refusal) throw error;
  const { message, code = error.httpStatus === 400 ? "invalid-input" : undefined } = error.refusal;
  if (message.includes("Unrecognized key")) throw new RegistryError("conflict", OLDER_SERVER);
  if (message.includes("There is no such route"))
    throw new RegistryError("conflict", `${OLDER_SERVER} If it is up to date, take the extra path off its URL.`);
  if (!isErrorCode(code)) throw error;
  // A refusal of the caller also says which token was sent.
  throw new RegistryError(code, code === "unauthenticated" || code === "forbidden" ? error.message : message);
}

function requestLine(operation: AdminOperation, input: Record<string, unknown>, query: object): RequestLine {
  const segment = (_: string, name: string): string =>
    encodeURIComponent(withoutSecret(String(input[name]), nodeHasher));
  const pairs = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  const line = operation.request.replace(" ", ` ${API_PATH}`).replace(/:(\w+)/g, segment);
  return (pairs.length > 0 ? `${line}?${new URLSearchParams(pairs)}` : line) as RequestLine;
}

export function remoteAdministration(api: ApiClient): Administration {
  return administrationBy(async (operation, input) => {
    checkedInput(operation, input);
    const json = omit(input, pathFieldsOf(operation));
    const asked = hasBody(operation)
      ? api.answer(requestLine(operation, input, {}), { json })
      : api.answer(requestLine(operation, input, json));
    const answer = await asked.catch(asLocalError);
    const parsed = operation.output?.[1].safeParse(answer);
    if (parsed?.success === false) throw new RegistryError("conflict", OLDER_SERVER);
    return parsed?.data;
  });
}
