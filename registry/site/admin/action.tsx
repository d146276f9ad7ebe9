import type { Child } from "hono/jsx";
import type { Administration } from "../../admin/administration.ts";
import { randomSecret } from "../../auth/secrets.ts";
import { RegistryError } from "../../domain/errors.ts";
import type { Page } from "../../http/route.ts";
import { Button, Field, PostForm } from "../../web/forms.tsx";
import { FormError } from "../../web/next-steps.tsx";
import { Notice } from "../../web/parts.tsx";
import { type AdminRequest, adminPage, adminUrl, type Tab } from "./frame.tsx";

/** Gives a value of the link that led to the form, or of the form once it is sent. It is "" if there is none. */
export type Given = (name: string) => string;

/** One change that the pages offer: a form that says what will happen, and what sending it does. */
export interface Action {
  tab: Tab;
  /** What a link may set. Any other value must be typed, so that a stranger's link fills in nothing. */
  subjects?: readonly string[];
  title(given: Given): string;
  /** What will happen. It must change nothing. */
  consequences(admin: Administration, given: Given): Child | Promise<Child>;
  fields?(given: Given): Child;
  reason?: "required" | "optional";
  button: string;
  isDestructive?: true;
  /** Its outcome shows a secret, so it is not kept. Its form has an id instead, so that a reload is refused. */
  showsSecret?: true;
  /** For a second button: what these very values would do. It must change nothing. */
  preview?(admin: Administration, given: Given): Promise<Child>;
  /** Returns what was done. */
  perform(admin: Administration, given: Given): Promise<Child>;
}

export const done = (text: Child): Child => <Notice tone="passed">{text}</Notice>;

export const optional = (text: string): string | undefined => text.trim() || undefined;

/** Names that were typed with commas or spaces between them. */
export const listIn = (text: string): string[] | undefined => optional(text.replaceAll(",", " "))?.split(/\s+/);

/** The page that an action starts from, and ends on. */
export function homeOf(
  { tab, subjects }: Action,
  given: Given,
): [page: Tab | "package", query: Record<string, string>] {
  const address = subjects?.includes("address") && given("address");
  return address && tab === "packages" ? ["package", { address }] : [tab, {}];
}

export async function actionPage(
  request: AdminRequest,
  [name, action]: [string, Action],
  given: Given,
  refusal?: RegistryError,
): Promise<Page> {
  const { tab, subjects = [], reason, button, isDestructive } = action;
  const values = Object.fromEntries(subjects.map((subject) => [subject, given(subject)]));
  if (action.showsSecret && request.principal.session) values.form_id = randomSecret();
  return adminPage(
    request,
    { tab, title: action.title(given), status: refusal?.status },
    <div class="action">
      {refusal && <FormError error={refusal} />}
      {await action.consequences(request.admin, given)}
      <PostForm action={adminUrl(`actions/${name}`)} session={request.principal.session} values={values}>
        {action.fields?.(given)}
        {reason && (
          <Field
            name="reason"
            label={reason === "required" ? "Reason" : "Reason (optional)"}
            value={given("reason")}
            required={reason === "required"}
            maxlength={500}
            autocapitalize="sentences"
          />
        )}
        <p class="actions">
          <Button label={button} danger={isDestructive} />
          {action.preview && <Button secondary intent="preview" label="Preview" />}
          <Button secondary href={adminUrl(...homeOf(action, given))} label="Cancel" />
        </p>
      </PostForm>
    </div>,
  );
}

/** The one of a list that a link names. */
export function named<T>(items: readonly T[], isIt: (item: T) => boolean, what: string): T {
  const found = items.find(isIt);
  if (found !== undefined) return found;
  throw new RegistryError("not-found", `There is no such ${what}. It may have been changed meanwhile.`);
}
