import { LRUCache } from "lru-cache";
import { EVERYTHING, type Principal, type Session } from "../domain/access/grants.ts";
import { isReleaseRef, matchRule } from "../domain/access/rule-matching.ts";
import {
  describeDefaultRefs,
  hasDefaultRefs,
  type Identity,
  isJobSource,
  type JobSource,
  letsGroupPublish,
  type TrustRule,
} from "../domain/access/trust-rules.ts";
import { noteForReader } from "../domain/deadline.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { HOUR, isoTime, MINUTE } from "../domain/time.ts";
import type { CredentialContent, StoredCredential } from "../ports/access-store.ts";
import type { AccessPorts } from "./access-ports.ts";
import { jobIdentity } from "./job-identity.ts";
import { badToken, claimedIssuer, OidcVerifier } from "./oidc.ts";
import { digestOf, isSameSecret, unseal } from "./secrets.ts";
import type { AccessSettings } from "./settings.ts";
import { nameBeforeRotation, requireNotBlocked, TOKEN_PREFIX } from "./tokens.ts";
import { grantsOf } from "./trust.ts";

const GITLAB_ISSUER = "https://gitlab.com";
/** A write for every request would cost more than the request. */
const USE_NOTED_EVERY = HOUR;

const ADMIN: Principal = { actor: "admin", grants: [{ scope: "admin", targets: [EVERYTHING] }], remedy: "" };

/** Why a request has no principal. */
export interface Unidentified {
  refusal: RegistryError;
  /** Whether it sent a token of this registry's. Any other, such as a proxy's, is ignored where none is needed. */
  isOwn?: boolean;
}

const unidentified = (why: string): Unidentified => ({ refusal: badToken(why) });

function refusedAsOwn(error: unknown): Unidentified {
  if (error instanceof RegistryError && error.code === "unauthenticated") return { refusal: error, isOwn: true };
  throw error;
}

/** Why a job may have less than its rules seem to give. */
function limitOn(job: Identity, rules: readonly TrustRule[]): string {
  if (job.isProposal) return " A pull or merge request's job only reads, by rules that name no ref.";
  const matching = rules.filter((rule) => matchRule(rule, job));
  const limited = !isReleaseRef(job) && matching.find(hasDefaultRefs);
  if (limited) return ` Without --ref, a rule ${describeDefaultRefs(limited)}.`;
  const isMapped = matching.some((rule) => letsGroupPublish(rule) && !rule.any_package);
  return isMapped
    ? " Without --any-package, a group's rule lets a project publish only the package that its path maps to."
    : "";
}

/** Turns credentials into principals. */
export class Authenticator {
  /** The credentials whose use is being written. Entries expire, since a Worker may drop a write that is under way. */
  readonly #beingNoted = new LRUCache<string, true>({ max: 1000, ttl: MINUTE });
  /** Only for issuers that the operator named, so a caller cannot make the registry ask any other host. */
  readonly #verifiers = new Map<string, OidcVerifier>();

  constructor(
    private readonly ports: AccessPorts,
    private readonly settings: AccessSettings,
  ) {}

  /** A bearer token wins over the cookie. */
  async identify({ bearer, cookie }: { bearer?: string; cookie?: string }): Promise<Principal | Unidentified> {
    if (bearer !== undefined) return this.#bearer(bearer).catch(refusedAsOwn);
    const found = cookie === undefined ? undefined : await this.#session(cookie).catch(refusedAsOwn);
    if (found && "actor" in found) return found;
    return unidentified(
      "This needs a token. Run `tofu login`, or send one that `token create` made. `doctor HOST` shows where tofu looks for it.",
    );
  }

  /** A GitHub Actions job needs no trust rule to act as an author. */
  async actionsJob(token: string): Promise<Principal> {
    if (claimedIssuer(token) === undefined) {
      throw badToken(
        "That is not an OIDC token. This registry takes no personal access token and no GITHUB_TOKEN: give the job `id-token: write`, and send the token that it then requests.",
      );
    }
    return this.#job(token, "github-actions", this.settings.actionsIssuer, []);
  }

  async credential(secret: string, kinds: readonly CredentialContent["kind"][]): Promise<StoredCredential> {
    const { store, hasher, clock } = this.ports;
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
    if (clock.now() - usedAt >= USE_NOTED_EVERY && !this.#beingNoted.has(hash)) {
      this.#beingNoted.set(hash, true);
      await noteForReader(store.markUsed(hash, clock.now()).finally(() => this.#beingNoted.delete(hash)));
    }
    return credential;
  }

  async person(identity: Identity): Promise<Principal> {
    // The operator may have changed the provider since, and the new one's groups are not the old one's.
    const isCurrent = this.settings.signInIssuers.includes(identity.issuer);
    const [rules] = await Promise.all([this.ports.store.rules(), requireNotBlocked(this.ports, identity)]);
    return {
      actor: identity.actor,
      identity,
      ...(await grantsOf(this.ports, isCurrent ? rules : [], identity)),
      remedy: "Ask the operator for a trust rule. If you have just joined a group, sign in again.",
    };
  }

  async #principalOf({ name, content, expiresAt }: StoredCredential): Promise<Principal> {
    if (content.kind !== "token") return { ...(await this.person(content.identity)), expiresAt };
    const token = { name: nameBeforeRotation(name), maker: content.maker };
    return { actor: `token:${name}`, grants: content.grants, token, expiresAt, remedy: "Use a token that may." };
  }

  async #session(secret: string): Promise<Principal> {
    const credential = await this.credential(secret, ["session", "token", "login"]);
    const { content, hash } = credential;
    const session: Session = { csrfToken: await digestOf(`csrf ${secret}`) };
    if (content.kind === "session") {
      session.signIn = hash;
      session.hostToken = content.sealedHostToken && (await unseal(content.sealedHostToken, secret));
    }
    return { ...(await this.#principalOf(credential)), session };
  }

  async #bearer(secret: string): Promise<Principal | Unidentified> {
    const { adminToken } = this.settings;
    if (adminToken !== undefined && (await isSameSecret(secret, adminToken))) return ADMIN;
    if (secret.startsWith(TOKEN_PREFIX)) return this.#principalOf(await this.credential(secret, ["token", "login"]));
    const issuer = claimedIssuer(secret);
    if (issuer === undefined) {
      return unidentified(
        `That token is not this registry's, which start with "${TOKEN_PREFIX}". A CI job sends its OIDC token, not CI_JOB_TOKEN or GITHUB_TOKEN.`,
      );
    }
    const rules = (await this.ports.store.rules()).filter((rule) => this.#issuerOf(rule) === issuer);
    if (rules[0]) return this.#job(secret, rules[0].source as JobSource, issuer, rules);
    return unidentified(`No trust rule names the token's issuer, ${quoted(issuer)}. Ask the operator for one.`);
  }

  #issuerOf({ source, issuer }: TrustRule): string | undefined {
    if (!isJobSource(source)) return undefined;
    return issuer ?? (source === "gitlab-ci" ? GITLAB_ISSUER : this.settings.actionsIssuer);
  }

  async #job(token: string, source: JobSource, issuer: string, rules: readonly TrustRule[]): Promise<Principal> {
    const audience = this.settings.publicUrl;
    // A request's Host header is the caller's to choose, so it cannot be the audience.
    if (!audience) throw badToken("This registry takes OIDC tokens only once the operator has set its --public-url.");
    const verifier = this.#verifiers.get(issuer) ?? new OidcVerifier(issuer, audience, this.ports.clock);
    this.#verifiers.set(issuer, verifier);
    const claims = await verifier.verify(token);
    const identity = jobIdentity(source, issuer, claims);
    return {
      actor: identity.actor,
      identity,
      ...(await grantsOf(this.ports, rules, identity)),
      expiresAt: claims.exp && claims.exp * 1000,
      remedy: `The job runs on ${identity.ref}.${limitOn(identity, rules)} Ask the operator for a trust rule that matches it.`,
    };
  }
}
