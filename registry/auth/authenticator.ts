import { EVERYTHING, type Principal } from "../domain/access/grants.ts";
import { type Identity, isJobSource, type JobSource, type TrustRule } from "../domain/access/trust-rules.ts";
import { quoted } from "../domain/errors.ts";
import { HOUR, isoTime } from "../domain/time.ts";
import type { CredentialContent, StoredCredential } from "../ports/access-store.ts";
import type { AccessPorts } from "./access-ports.ts";
import { jobIdentity } from "./job-identity.ts";
import { badToken, claimedIssuer, OidcVerifier } from "./oidc.ts";
import { isSameSecret } from "./sessions.ts";
import type { AccessSettings } from "./settings.ts";
import { TOKEN_PREFIX } from "./tokens.ts";
import { grantsOf } from "./trust.ts";

const GITLAB_ISSUER = "https://gitlab.com";
/** A write for every request would cost more than the request. */
const USE_NOTED_EVERY = HOUR;

const ADMIN: Principal = { actor: "admin", grants: [{ scope: "admin", targets: [EVERYTHING] }], remedy: "" };

/** A credential that is not meant for this registry, such as a proxy's. A public route ignores it. */
export interface Foreign {
  whyForeign: string;
}

/** Turns credentials into principals. One of this registry's own that is not valid is refused, with the reason. */
export class Authenticator {
  readonly #ports: AccessPorts;
  readonly #settings: AccessSettings;
  /** Only for issuers that a rule names, so a caller cannot make the registry ask any other host. */
  readonly #verifiers = new Map<string, OidcVerifier>();

  constructor(ports: AccessPorts, settings: AccessSettings) {
    this.#ports = ports;
    this.#settings = settings;
  }

  async bearer(secret: string): Promise<Principal | Foreign> {
    const { adminToken } = this.#settings;
    if (adminToken !== undefined && (await isSameSecret(secret, adminToken))) return ADMIN;
    if (secret.startsWith(TOKEN_PREFIX)) return this.principalOf(await this.credential(secret, ["token", "login"]));
    const issuer = claimedIssuer(secret);
    if (issuer !== undefined) return this.#job(secret, issuer);
    return {
      whyForeign: `That token is not this registry's, which start with "${TOKEN_PREFIX}". A CI job sends its OIDC token, not CI_JOB_TOKEN or GITHUB_TOKEN.`,
    };
  }

  async credential(secret: string, kinds: readonly CredentialContent["kind"][]): Promise<StoredCredential> {
    const { store, hasher, clock } = this.#ports;
    const credential = await store.credential(hasher.sha256(secret));
    if (!credential || !kinds.includes(credential.content.kind)) {
      throw badToken(
        "The token is unknown here: it was revoked, is cut short, or is another registry's. Get a new one.",
      );
    }
    const { expiresAt, usedAt = 0, content, hash } = credential;
    if (expiresAt !== undefined && expiresAt <= clock.now()) {
      const remedy = content.kind === "token" ? "Ask the operator for a new one." : "Run `tofu login` again.";
      throw badToken(`The token expired at ${isoTime(expiresAt)}. ${remedy}`);
    }
    // A full disk must not stop installs.
    if (clock.now() - usedAt >= USE_NOTED_EVERY) await store.markUsed(hash, clock.now()).catch(() => undefined);
    return credential;
  }

  async principalOf({ name, content, expiresAt }: StoredCredential): Promise<Principal> {
    if (content.kind !== "token") return { ...(await this.person(content.identity)), expiresAt };
    return { actor: `token:${name}`, grants: [content.grant], expiresAt, remedy: "Use a token that may." };
  }

  async person(identity: Identity): Promise<Principal> {
    // The operator may have changed the provider since, and the new one's groups are not the old one's.
    const isCurrent = this.#settings.signInIssuers.includes(identity.issuer);
    return {
      actor: identity.actor,
      grants: isCurrent ? await grantsOf(this.#ports, await this.#ports.store.rules(), identity) : [],
      remedy: "Ask the operator for a trust rule. If you have just joined a group, sign in again.",
    };
  }

  #issuerOf({ source, issuer }: TrustRule): string | undefined {
    if (!isJobSource(source)) return undefined;
    return issuer ?? (source === "gitlab-ci" ? GITLAB_ISSUER : this.#settings.actionsIssuer);
  }

  async #job(token: string, issuer: string): Promise<Principal | Foreign> {
    const rules = (await this.#ports.store.rules()).filter((rule) => this.#issuerOf(rule) === issuer);
    if (!rules[0]) {
      return { whyForeign: `No trust rule names the token's issuer, ${quoted(issuer)}. Ask the operator for one.` };
    }
    const audience = this.#settings.publicUrl;
    // A request's Host header is the caller's to choose, so it cannot be the audience.
    if (!audience) throw badToken("This registry takes OIDC tokens only once the operator has set its --public-url.");
    const verifier = this.#verifiers.get(issuer) ?? new OidcVerifier(issuer, audience, this.#ports.clock);
    this.#verifiers.set(issuer, verifier);
    const claims = await verifier.verify(token);
    const identity = jobIdentity(rules[0].source as JobSource, issuer, claims);
    const proposal = identity.isProposal ? " A pull or merge request's job only reads, by rules that name no ref." : "";
    return {
      actor: identity.actor,
      grants: await grantsOf(this.#ports, rules, identity),
      expiresAt: claims.exp && claims.exp * 1000,
      remedy: `The job runs on ${identity.ref}.${proposal} Ask the operator for a trust rule that matches it.`,
    };
  }
}
