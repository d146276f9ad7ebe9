import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Session } from "../domain/access/grants.ts";

type FormProps = JSX.IntrinsicElements["form"] & {
  session: Pick<Session, "csrfToken"> | undefined;
  values?: Record<string, string | undefined>;
};
type FieldProps = JSX.IntrinsicElements["input"] & { label: string; hint?: Child };
type ButtonProps = { label: string; secondary?: boolean; danger?: boolean; href?: string; intent?: string };

/** Posts the session's CSRF token and the `values` along with its own fields. */
export function PostForm({ session, values = {}, children, ...form }: FormProps): JSX.Element {
  return (
    <form method="post" {...form}>
      {Object.entries({ csrf: session?.csrfToken ?? "", ...values }).map(
        ([name, value]) => value !== undefined && <input type="hidden" name={name} value={value} />,
      )}
      {children}
    </form>
  );
}

export function Field({ label, hint, ...input }: FieldProps): JSX.Element {
  const id = input.id ?? input.name;
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input id={id} aria-describedby={hintId} autocapitalize="none" spellcheck={false} {...input} />
      {hint && (
        <p class="hint" id={hintId}>
          {hint}
        </p>
      )}
    </div>
  );
}

interface ChoiceProps {
  name: string;
  label: string;
  options: readonly string[];
  value?: string;
  /** The label of a first option that has no value. */
  any?: string;
}

export function Choice({ name, label, options, value, any }: ChoiceProps): JSX.Element {
  return (
    <div class="field">
      <label for={name}>{label}</label>
      <select id={name} name={name}>
        {any && <option value="">{any}</option>}
        {options.map((option) => (
          <option selected={option === value}>{option}</option>
        ))}
      </select>
    </div>
  );
}

/** With `href`, a link that looks like one. A form with several buttons tells them apart by their `intent`. */
export function Button({ label, secondary, danger, href, intent }: ButtonProps): JSX.Element {
  const style = secondary ? "button secondary" : danger ? "button danger" : "button";
  if (href)
    return (
      <a class={style} href={href}>
        {label}
      </a>
    );
  return (
    <button class={style} type="submit" name={intent && "intent"} value={intent}>
      {label}
    </button>
  );
}
