import {
  createRemoteJWKSet,
  customFetch,
  decodeJwt,
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from "jose";
import * as z from "zod";
import { RegistryError, unlessThrown } from "../domain/errors.ts";
import { SECOND } from "../domain/time.ts";
import type { Clock } from "../ports/runtime.ts";
import { FAILURE_LIMITS, FailureLimit } from "./rate-limit.ts";

const ISSUER_TIMEOUT = 10 * SECOND;
const CLOCK_TOLERANCE_SECONDS = 30;

/** Only those with a public key. A shared secret would let the client sign too. */
const ALGORITHMS = [
  ...["RS", "PS", "ES"].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits)),
  "EdDSA",
  "Ed25519",
];
const keySet = z.object({ keys: z.array(z.looseObject({})) });

export const badToken = (why: string): RegistryError => new RegistryError("unauthenticated", why);

/** The issuer that a token names, unchecked: good only for choosing its verifier. Undefined if it is no JWT. */
export function claimedIssuer(token: string): string | undefined {
  return unlessThrown(() => String(decodeJwt(token).iss));
}

/** Verifies the ID tokens of one OpenID Connect issuer, with the keys that it publishes. */
export class OidcVerifier {
  readonly #failures: FailureLimit;
  #keys: JWTVerifyGetKey | undefined;

  constructor(
    readonly issuer: string,
    private readonly audience: string,
    private readonly clock: Clock,
  ) {
    this.#failures = new FailureLimit(FAILURE_LIMITS.issuerRequests, clock);
  }

  async verify(token: string): Promise<JWTPayload> {
    if (claimedIssuer(token) !== this.issuer) throw badToken(`The token was not issued by ${this.issuer}.`);
    try {
      // Of several first requests the quickest wins, so that all share one set of keys.
      const keys = this.#keys ?? (await this.#discover());
      this.#keys ??= keys;
      const { payload } = await jwtVerify(token, this.#keys, {
        issuer: this.issuer,
        audience: this.audience,
        algorithms: ALGORITHMS,
        requiredClaims: ["exp"],
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
        currentDate: new Date(this.clock.now()),
      });
      return payload;
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** Anyone can send a token that names the issuer, so an issuer in trouble is not asked once for each. */
  #read<T>(url: string, schema: z.ZodType<T>, init: RequestInit): Promise<T> {
    return this.#failures.attempt(url, async () => schema.parse(await (await fetch(url, init)).json()));
  }

  async #discover(): Promise<JWTVerifyGetKey> {
    const { jwks_uri } = await this.#read(
      `${this.issuer.replace(/\/$/, "")}/.well-known/openid-configuration`,
      z.object({ issuer: z.literal(this.issuer), jwks_uri: z.url({ protocol: /^https?$/ }) }),
      { signal: AbortSignal.timeout(ISSUER_TIMEOUT) },
    );
    return createRemoteJWKSet(new URL(jwks_uri), {
      timeoutDuration: ISSUER_TIMEOUT,
      [customFetch]: async (url, init) => Response.json(await this.#read(url, keySet, init)),
    });
  }

  #explain(error: unknown): RegistryError {
    if (error instanceof errors.JWTExpired) return badToken("The token has expired. Request one just before using it.");
    if (error instanceof errors.JWTClaimValidationFailed) {
      return badToken(
        error.claim === "aud"
          ? `The token is for another audience. Request it with audience=${this.audience}.`
          : `The token's claim "${error.claim}" is not acceptable. Request a new token.`,
      );
    }
    const code = error instanceof errors.JOSEError ? error.code : "";
    return /^ERR_(JWS|JWT|JOSE_ALG|JOSE_NOT|JWKS_NO_MATCH|JWKS_MULTIPLE)/.test(code)
      ? badToken("The token's signature does not verify. Send it exactly as it was issued.")
      : new RegistryError("upstream-unavailable", `The keys of ${this.issuer} cannot be fetched. Try again.`);
  }
}
