import type { JSX } from "hono/jsx/jsx-runtime";
import type { KeyScope } from "../../keys/key-scope.ts";
import { describeScope, type ListedKey } from "../../status/list-keys.ts";
import { Button, Field, PostForm } from "../../web/forms.tsx";
import { StateBadge } from "../../web/parts.tsx";
import type { User } from "../author.ts";
import { keysUrl } from "./page.tsx";

/** A scope as it was typed. An empty provider stands for the whole namespace. */
export interface TypedScope {
  namespace: string;
  provider: string;
}

interface FormProps extends TypedScope {
  user: User;
  armor?: string;
}

const CHOICES = [
  { status: "retired", verb: "Retire", effect: "it signs nothing new, and what is published stays." },
  {
    status: "revoked",
    verb: "Revoke",
    effect: "what it signed is withdrawn, for all of your providers. You are shown those versions first.",
  },
];

export function KeyForm({ user, namespace, provider, armor }: FormProps): JSX.Element {
  return (
    <PostForm class="card" action="/submit/keys" enctype="multipart/form-data" session={user}>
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
      <Field name="file" label="Or its file" type="file" />
      <div class="actions">
        <Button label="Check and register" />
        <Button secondary intent="check" label="Only check" />
        <Button secondary intent="list" label="Show registered keys" />
      </div>
    </PostForm>
  );
}

interface ConfirmationProps {
  user: User;
  action: string;
  label: string;
  /** The fields of the form that is to be sent again. */
  values: TypedScope & { key: string; status?: string; reason?: string };
}

export function Confirmation({ user, action, label, values }: ConfirmationProps): JSX.Element {
  return (
    <PostForm class="actions" action={action} enctype="multipart/form-data" session={user} values={{ ...values }}>
      <Button intent="confirm" label={label} />
      <Button secondary href={keysUrl(values.namespace, values.provider)} label="Cancel" />
    </PostForm>
  );
}

function Decision({ entry, scope, user }: { entry: ListedKey; scope: KeyScope; user: User }): JSX.Element {
  const { state, fingerprint: key, provider = "" } = entry;
  return (
    <details>
      <summary class="small">{state === "retired" ? "Revoke" : "Retire or revoke"}</summary>
      <PostForm
        action="/submit/keys/decision"
        session={user}
        values={{ namespace: scope.owner, provider, viewed: scope.provider, key }}
      >
        <fieldset>
          <legend class="visually-hidden">What to do</legend>
          {CHOICES.filter(({ status }) => status !== state).map(({ status, verb, effect }) => (
            <div class="small">
              <label>
                <input type="radio" name="status" value={status} required /> <strong>{verb}:</strong> {effect}
              </label>
            </div>
          ))}
        </fieldset>
        <div class="field">
          <label for={`reason-${key}-${provider}`}>Reason</label>
          <input id={`reason-${key}-${provider}`} name="reason" maxlength={500} required />
          <p class="hint">The reason is public. Neither step can be undone.</p>
        </div>
        <Button label="Apply" />
      </PostForm>
    </details>
  );
}

export function KeyList({ keys, scope, user }: { keys: ListedKey[]; scope: KeyScope; user: User }): JSX.Element {
  return (
    <div class="cards stacked">
      {keys.map((entry) => (
        <section class="card breaking">
          <h3>
            {entry.key_id ?? entry.path} <StateBadge state={entry.state} />
          </h3>
          <p class="muted small">
            {[
              entry.user_ids[0],
              `for ${describeScope(scope.owner, entry)}`,
              entry.expires && `expiry ${entry.expires.slice(0, 10)}`,
              entry.reason,
            ]
              .filter(Boolean)
              .join(" · ")}
          </p>
          {entry.fingerprint && entry.state !== "revoked" && <Decision entry={entry} scope={scope} user={user} />}
        </section>
      ))}
    </div>
  );
}
