import * as z from "zod";
import { LOGIN } from "../catalog/documents.ts";
import type { Identity } from "../domain/access/trust-rules.ts";
import { clipped, RegistryError } from "../domain/errors.ts";
import { MINUTE } from "../domain/time.ts";
import { type AccessPorts, accessEvent } from "./access-ports.ts";
import { digestOf } from "./secrets.ts";
import { redirect } from "./sign-in/browser.ts";
import { issueCredential } from "./tokens.ts";

// The server's side of `tofu login`: RFC 6749's authorization code grant, with RFC 7636's PKCE.

const CODE_LIFETIME = 2 * MINUTE;
/** Starts a code that stands for a refusal. Its reason follows. */
const DENIED = "denied:";
const REASON_LENGTH = 1000;

export const loginRequest = z.object({
  response_type: z.literal("code"),
  // A code that went anywhere else would be a stranger's way in.
  redirect_uri: z
    .string()
    .regex(
      /^http:\/\/(localhost|127\.0\.0\.1):([1-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])\/login$/,
      "it must be http://localhost:PORT/login",
    ),
  state: z.string().max(500).optional(),
  // RFC 7636 leaves out the padding, and not every client does.
  code_challenge: z.string().regex(/^[\w-]{43}=?$/, "it must be a SHA-256 digest in base64url"),
  code_challenge_method: z.literal("S256"),
});

export type LoginRequest = z.infer<typeof loginRequest>;

/** The request of `tofu login` that a sign-in leads to, if it leads to one. */
export function loginRequestAt(path: string): LoginRequest | undefined {
  if (!path.startsWith(`${LOGIN.authz}?`)) return undefined;
  return loginRequest.safeParse(Object.fromEntries(new URLSearchParams(path.slice(LOGIN.authz.length)))).data;
}

function clientUrl({ redirect_uri, state }: LoginRequest, answer: Record<string, string>): string {
  return `${redirect_uri}?${new URLSearchParams(state === undefined ? answer : { ...answer, state })}`;
}

/**
 * Where the browser goes to end the client's login. tofu and terraform ignore `error`, and wait until they get a code.
 * So they get one that the token endpoint refuses, with the reason, which they print.
 */
export function denialUrl(request: LoginRequest, reason = "The login was cancelled in the browser."): string {
  const error_description = clipped(reason, REASON_LENGTH);
  return clientUrl(request, { error: "access_denied", error_description, code: DENIED + error_description });
}

/** The reason in a code from `denialUrl`. */
export function reasonOfDenial(code: string): string | undefined {
  return code.startsWith(DENIED) ? code.slice(DENIED.length) : undefined;
}

/** For `catch`: a failure on the way to `next` ends the `tofu login` that waits for it, if one does. */
export function endingLogin(next: string): (error: unknown) => Response {
  return (error) => {
    const request = loginRequestAt(next);
    if (request && error instanceof RegistryError) return redirect(denialUrl(request, error.message));
    throw error;
  };
}

/** Where the browser goes once the person has agreed. */
export async function approveLogin(ports: AccessPorts, request: LoginRequest, identity: Identity): Promise<string> {
  const { redirect_uri: redirectUri, code_challenge: challenge } = request;
  const content = { kind: "code", identity, redirectUri, challenge: challenge.replace("=", "") } as const;
  const code = await issueCredential(ports, content, { lifetime: CODE_LIFETIME });
  return clientUrl(request, { code });
}

/** The token for a code, or undefined. Any attempt uses the code up. */
export async function redeemLogin(
  ports: AccessPorts,
  form: URLSearchParams,
  lifetime: number,
): Promise<string | undefined> {
  const hash = ports.hasher.sha256(form.get("code") ?? "");
  if ((await ports.store.credential(hash))?.content.kind !== "code") return undefined;
  const { content, expiresAt = 0 } = (await ports.store.takeCredential(hash)) ?? {};
  if (content?.kind !== "code" || expiresAt <= ports.clock.now()) return undefined;
  const challenge = await digestOf(form.get("code_verifier") ?? "");
  if (challenge !== content.challenge || form.get("redirect_uri") !== content.redirectUri) return undefined;
  const event = accessEvent(ports, content.identity.actor, "token-created", "by `tofu login`");
  return issueCredential(ports, { kind: "login", identity: content.identity }, { lifetime, event });
}
