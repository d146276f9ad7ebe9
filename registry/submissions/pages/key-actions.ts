import { encodeText } from "../../domain/bytes.ts";
import { RegistryError } from "../../domain/errors.ts";
import { reasonSchema } from "../../domain/reason.ts";
import type { Step } from "../../domain/steps.ts";
import { fieldOf, SMALL_BODY } from "../../http/request-body.ts";
import { readSubmittedKeys } from "../../keys/inspect-key.ts";
import { type NamedScope, parseScope } from "../../keys/key-scope.ts";
import type { KeyReport } from "../../keys/register-key.ts";
import type { Tone } from "../../web/parts.tsx";
import { DECISIONS, KEY_NOT_CHECKED, KEY_STATUS } from "../api.ts";
import { isOutage, type User } from "../author.ts";
import { type KeyService, submitKey, submitKeyDecision } from "../manage-keys.ts";
import { type FormFailure, failureOf } from "./form-failure.ts";
import type { Resend, TypedScope } from "./key-forms.tsx";

/** What became of one of the key page's forms. It is stored as JSON. */
export interface KeyResult {
  status?: number;
  error?: FormFailure;
  verdict?: [Tone, string];
  /** The providers whose releases the key verifies. */
  verifies?: string[];
  steps?: Step[];
  /** With an empty `key`, it takes the one in `sent`, so that a large key is stored once. */
  resend?: Resend;
  /** To fill the form with. */
  sent?: { provider: string; armor: string };
}

const VERDICTS: Record<KeyReport["outcome"], [Tone, string]> = {
  registered: ["passed", "The key is registered."],
  checked: ["info", "The key was checked, and nothing was stored."],
  unconfirmed: ["warning", "Not registered yet: this key verifies no release. Make sure that it is the right one."],
  inconclusive: ["warning", KEY_NOT_CHECKED],
  refused: ["failed", "The key was refused, and nothing was stored."],
};

const NOT_REVOKED_YET = "Nothing is revoked yet. Check what would be withdrawn: revoking cannot be undone.";
const ON_REVOKING: Partial<typeof VERDICTS> = {
  registered: ["passed", "The revocation is recorded."],
  unconfirmed: ["warning", NOT_REVOKED_YET],
};
const REVOKE = "Revoke for good";
const PROVIDERS_LINKED = 5;

export const scopeOf = ({ namespace, provider }: TypedScope): NamedScope =>
  parseScope({ namespace, provider: provider || undefined });

/** `viewed` is the provider whose page the form was on, if it was on one's. */
export function typedScope(fields: FormData | URLSearchParams | undefined): TypedScope & { viewed: string } {
  const field = (name: string): string => fieldOf(fields, name).trim().slice(0, 200);
  return {
    namespace: field("namespace"),
    provider: field("provider"),
    viewed: field(fields?.has("viewed") ? "viewed" : "provider"),
  };
}

type KeyFields = Omit<Resend["values"], "key">;

const resendKey = (label: string, values: Resend["values"]): Resend => ({ action: "/submit/keys", label, values });

function resultOf({ outcome, steps, keys, verifies, revokes }: KeyReport, fields: KeyFields): KeyResult {
  const armor = keys.map((key) => key.armor).join("");
  const isRevoking = revokes || keys.every(({ revoked }) => revoked);
  const result = {
    status: KEY_STATUS[outcome],
    verdict: (isRevoking && ON_REVOKING[outcome]) || VERDICTS[outcome],
    steps,
  };
  const sent = { provider: fields.provider, armor };
  switch (outcome) {
    case "registered":
      return { ...result, verifies: verifies.slice(0, PROVIDERS_LINKED).map(({ address }) => address) };
    case "unconfirmed": {
      const label = revokes ? REVOKE : "Register it for future releases";
      return { ...result, resend: resendKey(label, { ...fields, key: armor, intent: "confirm" }) };
    }
    case "inconclusive":
      return { ...result, sent, resend: resendKey("Try again", { ...fields, key: "" }) };
    case "checked":
      return { ...result, sent };
    case "refused":
      return result;
  }
}

export async function addKey(service: KeyService, user: User, form: FormData | undefined): Promise<KeyResult> {
  const intent = ["check", "confirm"].find((known) => known === fieldOf(form, "intent")) ?? "";
  const fields = { ...typedScope(form), intent };
  const [file, pasted] = [form?.get("file"), fieldOf(form, "key").trim()];
  const uploaded = file instanceof Blob && file.size > 0 ? new Uint8Array(await file.arrayBuffer()) : undefined;
  const bytes = uploaded ?? encodeText(pasted);
  try {
    if ((uploaded !== undefined) === (pasted !== "")) {
      throw new RegistryError("invalid-input", "Either paste the public key, or choose its file.");
    }
    const confirm = intent === "confirm";
    const submission = { ...scopeOf(fields), bytes, confirm, asksBeforeRevoking: !confirm, dryRun: intent === "check" };
    return resultOf(await submitKey(service, user, submission), fields);
  } catch (thrown) {
    const error = failureOf(thrown);
    const isWorthReading = isOutage(thrown) || (error.code !== "rate-limited" && bytes.length <= SMALL_BODY);
    const { keys } = isWorthReading ? await readSubmittedKeys(bytes) : { keys: [] };
    const armor = keys.map(({ facts }) => facts.armor).join("");
    const resend = isOutage(thrown) && armor ? resendKey("Try again", { ...fields, key: "" }) : undefined;
    return { error, sent: { provider: fields.provider, armor }, resend };
  }
}

export async function decideOnKey(service: KeyService, user: User, form: FormData | undefined): Promise<KeyResult> {
  const typed = typedScope(form);
  const status = Object.values(DECISIONS).find((candidate) => candidate === fieldOf(form, "status"));
  const reason = reasonSchema.safeParse(fieldOf(form, "reason")).data;
  const [key, isConfirmed] = [fieldOf(form, "key").slice(0, 200), fieldOf(form, "intent") === "confirm"];
  const resend = (label: string, confirms: boolean): Resend => ({
    action: "/submit/keys/decision",
    label,
    values: { ...typed, key, status, reason, intent: confirms ? "confirm" : "" },
  });
  try {
    if (!status || !reason) {
      throw new RegistryError("invalid-input", "Choose to retire or revoke, and say why in at most 500 characters.");
    }
    const dryRun = status === "revoked" && !isConfirmed;
    const { steps } = await submitKeyDecision(service, user, { ...scopeOf(typed), key, status, reason, dryRun });
    if (!dryRun) return { steps };
    return {
      verdict: ["warning", `${NOT_REVOKED_YET} Users will be told: ${reason}`],
      steps,
      resend: resend(REVOKE, true),
    };
  } catch (error) {
    return { error: failureOf(error), resend: isOutage(error) ? resend("Try again", isConfirmed) : undefined };
  }
}
