import type { JSX } from "hono/jsx/jsx-runtime";
import type { ListedKey } from "../../status/list-keys.ts";
import { CsrfField } from "../../web/layout.tsx";
import type { User } from "../author.ts";
import { Field } from "./page.tsx";

/** A scope as it was typed. An empty provider stands for the whole namespace. */
export interface TypedScope {
  namespace: string;
  provider: string;
}

interface FormProps extends TypedScope {
  user: User;
}

const BADGES = {
  active: "passed",
  expiring: "warning",
  expired: "warning",
  retired: "",
  revoked: "failed",
  unreadable: "failed",
};

const CHOICES = [
  { status: "retired", verb: "Retire", effect: "it signs nothing new, and what it signed stays." },
  { status: "revoked", verb: "Revoke", effect: "every version that it signed is withdrawn." },
];

function HiddenScope({ user, namespace, provider }: FormProps): JSX.Element {
  return (
    <>
      <CsrfField session={user} />
      <input type="hidden" name="namespace" value={namespace} />
      <input type="hidden" name="provider" value={provider} />
    </>
  );
}

export function KeyForm({ user, namespace, provider, armor }: FormProps & { armor?: string }): JSX.Element {
  return (
    <form class="card" method="post" action="/submit/keys" enctype="multipart/form-data">
      <CsrfField session={user} />
      <Field name="namespace" label="Namespace" value={namespace} required hint="Your GitHub user or organisation." />
      <Field
        name="provider"
        label="Provider (optional)"
        value={provider}
        hint="A key for one provider needs admin or maintain on its repository. Leave this empty for a key that signs all of the namespace's providers, which needs an owner."
      />
      <div class="field">
        <label for="key">Public key</label>
        <textarea
          id="key"
          name="key"
          aria-describedby="key-hint"
          spellcheck={false}
          placeholder="-----BEGIN PGP PUBLIC KEY BLOCK-----"
        >
          {armor}
        </textarea>
        <p class="hint" id="key-hint">
          Paste what <code>gpg --armor --export KEY_ID</code> prints. To renew a key or add a subkey, paste it again.
        </p>
      </div>
      <div class="field">
        <label for="file">Or its file</label>
        <input id="file" name="file" type="file" />
      </div>
      <div class="actions">
        <button class="button" type="submit">
          Check and register
        </button>
        <button class="button secondary" type="submit" name="intent" value="check">
          Only check
        </button>
        <button class="button secondary" type="submit" name="intent" value="list">
          Show registered keys
        </button>
      </div>
    </form>
  );
}

export function Confirmation({ armor, ...form }: FormProps & { armor: string }): JSX.Element {
  return (
    <form class="actions" method="post" action="/submit/keys" enctype="multipart/form-data">
      <HiddenScope {...form} />
      <input type="hidden" name="key" value={armor} />
      <button class="button" type="submit" name="intent" value="confirm">
        Register it for future releases
      </button>
    </form>
  );
}

function Decision({ entry, ...form }: FormProps & { entry: ListedKey }): JSX.Element {
  const id = `reason-${entry.fingerprint}-${form.provider}`;
  return (
    <details>
      <summary class="small">{entry.state === "retired" ? "Revoke" : "Retire or revoke"}</summary>
      <form method="post" action="/submit/keys/decision">
        <HiddenScope {...form} />
        <input type="hidden" name="key" value={entry.fingerprint} />
        <fieldset>
          <legend class="visually-hidden">What to do</legend>
          {CHOICES.filter(({ status }) => status !== entry.state).map(({ status, verb, effect }) => (
            <div class="small">
              <label>
                <input type="radio" name="status" value={status} required /> <strong>{verb}:</strong> {effect}
              </label>
            </div>
          ))}
        </fieldset>
        <div class="field">
          <label for={id}>Reason</label>
          <input id={id} name="reason" maxlength={500} required />
          <p class="hint">The reason is public. Neither step can be undone.</p>
        </div>
        <button class="button" type="submit">
          Apply for good
        </button>
      </form>
    </details>
  );
}

export function KeyList({ keys, owner, user }: { keys: ListedKey[]; owner: string; user: User }): JSX.Element {
  return (
    <div class="cards stacked">
      {keys.map((entry) => (
        <section class="card breaking">
          <h3>
            {entry.key_id ?? entry.path} <span class={`badge ${BADGES[entry.state]}`}>{entry.state}</span>
          </h3>
          <p class="muted small">
            {[
              entry.user_ids[0],
              entry.provider ? `for ${owner}/${entry.provider}` : `for all of ${owner}`,
              entry.expires && `expiry ${entry.expires.slice(0, 10)}`,
              entry.reason,
            ]
              .filter(Boolean)
              .join(" · ")}
          </p>
          {entry.fingerprint && entry.state !== "revoked" && (
            <Decision entry={entry} user={user} namespace={owner} provider={entry.provider ?? ""} />
          )}
        </section>
      ))}
    </div>
  );
}
