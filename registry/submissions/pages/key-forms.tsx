import { uniq } from "es-toolkit";
import type { JSX } from "hono/jsx/jsx-runtime";
import { formatScope, type KeyScope } from "../../keys/key-scope.ts";
import { describeScope, type ListedKey } from "../../status/list-keys.ts";
import { Button, Field, PostForm } from "../../web/forms.tsx";
import { StateBadge } from "../../web/parts.tsx";
import { keysUrl } from "../../web/query.ts";
import type { User } from "../author.ts";
import type { KeyRights } from "../key-rights.ts";

/** A scope as it was typed. An empty provider stands for the whole namespace. */
export interface TypedScope {
  namespace: string;
  provider: string;
}

/** Whose keys a page shows, and to whom. Without `rights`, GitHub could not be asked. */
export interface KeysView {
  user: User;
  scope: KeyScope;
  rights?: KeyRights;
}

const CHOICES = [
  { status: "retired", verb: "Retire", effect: "it signs nothing new, and what is published stays." },
  {
    status: "revoked",
    verb: "Revoke",
    effect: "what it signed is withdrawn, for all of your providers. You are shown those versions first.",
  },
];

export function ScopePicker({
  own,
  namespace,
  provider,
  isOpen,
}: TypedScope & { own: readonly string[]; isOpen?: boolean }): JSX.Element {
  return (
    <>
      <nav class="tabs" aria-label="Namespaces">
        {uniq([...own, ...(isOpen ? [] : [namespace])]).map((name) => (
          <a href={keysUrl(name)} aria-current={name === namespace ? "true" : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <details open={isOpen}>
        <summary class="small">Another namespace, or one provider</summary>
        <form class="card" action="/submit/keys">
          <Field name="namespace" label="Namespace" value={namespace} required hint="A GitHub user or organisation." />
          <Field name="provider" label="Provider (optional)" value={provider} />
          <Button secondary label="Show its keys" />
        </form>
      </details>
    </>
  );
}

/** The providers that a new key may be for, with "" for the whole namespace. */
export function offeredScopes({ scope, rights }: KeysView, sent: string | undefined): string[] {
  if (!rights) return [sent ?? scope.provider ?? ""];
  return [...(rights.hasNamespace ? [""] : []), ...rights.providers];
}

interface KeyFormProps extends KeysView {
  /** What was sent before. `armor` is only ever what was read as a public key, so that no secret is sent back. */
  sent?: { provider: string; armor: string };
}

export function KeyForm({ sent, ...view }: KeyFormProps): JSX.Element {
  const { user, scope } = view;
  const chosen = sent?.provider ?? scope.provider ?? "";
  return (
    <PostForm
      class="card"
      action="/submit/keys"
      enctype="multipart/form-data"
      session={user}
      values={{ namespace: scope.owner, viewed: scope.provider ?? "" }}
    >
      <div class="field">
        <label for="signs">It signs</label>
        <select id="signs" name="provider">
          {offeredScopes(view, sent?.provider).map((provider) => (
            <option value={provider} selected={provider === chosen}>
              {provider ? `Only ${scope.owner}/${provider}` : `All providers of ${scope.owner}`}
            </option>
          ))}
        </select>
      </div>
      <div class="field">
        <label for="key">Public key</label>
        <textarea
          id="key"
          name="key"
          aria-describedby="key-hint"
          spellcheck={false}
          placeholder="-----BEGIN PGP PUBLIC KEY BLOCK-----"
        >
          {sent?.armor}
        </textarea>
        <p class="hint" id="key-hint">
          Paste what <code>gpg --armor --export KEY_ID</code> prints. To renew a key or add a subkey, paste it again.
        </p>
      </div>
      <Field name="file" label="Or its file" type="file" />
      <div class="actions">
        <Button label="Check and register" />
        <Button secondary intent="check" label="Only check" />
      </div>
    </PostForm>
  );
}

/** A form that is to be sent again, as it was or with a confirmation. */
export interface Resend {
  action: string;
  label: string;
  values: TypedScope & { viewed: string; key: string; intent: string; status?: string; reason?: string };
}

export function ResendForm({ user, action, label, values }: Resend & { user: User }): JSX.Element {
  return (
    <PostForm
      class="actions resend"
      action={action}
      enctype="multipart/form-data"
      session={user}
      values={{ ...values }}
    >
      <Button label={label} />
      <Button secondary href={keysUrl(values.namespace, values.viewed)} label="Cancel" />
    </PostForm>
  );
}

function Decision({
  entry,
  scope,
  user,
  rights,
}: KeysView & { entry: ListedKey; rights: KeyRights }): JSX.Element | null {
  const { state, fingerprint: key } = entry;
  // A maintainer decides on the namespace's key for their own provider.
  const provider = entry.provider ?? (rights.hasNamespace ? "" : (scope.provider ?? ""));
  const mayRetire = provider ? rights.providers.includes(provider) : rights.hasNamespace;
  const choices = CHOICES.filter(
    ({ status }) => status !== state && (mayRetire || (status === "revoked" && rights.hasNamespace)),
  );
  if (choices.length === 0) {
    const others = provider ? rights.unasked.filter((name) => name === provider) : rights.providers;
    return others.length === 0 ? null : (
      <p class="actions small">
        {others.map((name) => (
          <a href={keysUrl(scope.owner, name)}>Manage it for {`${scope.owner}/${name}`}</a>
        ))}
      </p>
    );
  }
  return (
    <details>
      <summary class="small">{choices.length === 1 ? "Revoke" : "Retire or revoke"}</summary>
      <PostForm
        action="/submit/keys/decision"
        session={user}
        values={{ namespace: scope.owner, provider, viewed: scope.provider ?? "", key }}
      >
        <fieldset>
          <legend class="visually-hidden">What to do</legend>
          {choices.map(({ status, verb, effect }) => (
            <div class="small">
              <label>
                <input type="radio" name="status" value={status} required /> <strong>{verb}:</strong> {effect}
              </label>
            </div>
          ))}
        </fieldset>
        <div class="field">
          <label for={`reason-${key}-${entry.provider ?? ""}`}>Reason</label>
          <input id={`reason-${key}-${entry.provider ?? ""}`} name="reason" maxlength={500} required />
          <p class="hint">The reason is public. Neither step can be undone.</p>
        </div>
        <Button label="Apply" />
      </PostForm>
    </details>
  );
}

export function KeyList({ keys, ...view }: KeysView & { keys: ListedKey[] }): JSX.Element {
  const { scope, rights } = view;
  if (keys.length === 0) return <p class="muted">{formatScope(scope)} has no key yet.</p>;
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
          {rights && entry.fingerprint && entry.state !== "revoked" && (
            <Decision {...view} rights={rights} entry={entry} />
          )}
        </section>
      ))}
    </div>
  );
}
