import type { JSX } from "hono/jsx/jsx-runtime";
import { CALLBACK_PATHS } from "../../auth/sign-in/browser.ts";
import type { Page } from "../../http/route.ts";
import { Button } from "../../web/forms.tsx";
import { Notice } from "../../web/parts.tsx";
import type { SubmissionPolicy } from "../permissions.ts";
import { authorPage } from "./page.tsx";

export const TITLE = "Submit a provider or module";

export function PolicyNotice({ policy: { mode, owners } }: { policy: SubmissionPolicy }): JSX.Element | null {
  if (mode === "owners")
    return <Notice tone="info">This registry takes repositories of {owners.join(", ")} only.</Notice>;
  if (mode !== "approval") return null;
  return <Notice tone="info">The operator of this registry approves a new repository before it is listed.</Notice>;
}

export function welcomePage(policy: SubmissionPolicy, signInUrl: string): Page {
  return authorPage(
    { title: TITLE },
    <>
      <p class="lead">Name your repository, and see within seconds which of its versions install.</p>
      <div class="cards">
        <section class="card">
          <h2>1. Submit</h2>
          <p class="muted small">Every release is checked. One that cannot be listed says why, and how to fix it.</p>
        </section>
        <section class="card">
          <h2>2. Add your key</h2>
          <p class="muted small">A provider's key is tried on its real releases before it counts. Modules need none.</p>
        </section>
        <section class="card">
          <h2>3. Keep tagging</h2>
          <p class="muted small">New versions are picked up by themselves, or at once when your workflow asks.</p>
        </section>
      </div>
      <PolicyNotice policy={policy} />
      <p>
        <Button href={signInUrl} label="Sign in with GitHub" />
      </p>
      <p class="hint">
        The registry learns who you are and which organisations you belong to. It can change nothing on GitHub.
      </p>
    </>,
  );
}

export function offPage(baseUrl: string, hasSignIn: boolean, status: number): Page {
  const url = baseUrl || "https://registry.example.com";
  const variables = [
    "TOFU_REGISTRY_GITHUB_CLIENT_ID=…",
    "TOFU_REGISTRY_GITHUB_CLIENT_SECRET=…",
    `TOFU_REGISTRY_PUBLIC_URL=${url}`,
  ];
  return authorPage(
    { title: "Submissions are off", status },
    <>
      <p class="lead">To have a provider, a module or a key added, ask the operator of this registry.</p>
      <h2>If you are the operator</h2>
      <p>
        Add a repository with <code>tofu-registry add OWNER/REPO</code>, and a key with{" "}
        <code>tofu-registry key add</code>. To let authors do that themselves:
      </p>
      <ol>
        {!hasSignIn && (
          <li>
            Register an OAuth app on GitHub, with the callback URL <code>{url + CALLBACK_PATHS.github}</code>.
          </li>
        )}
        <li>
          <p>Start the registry with:</p>
          <pre tabindex={0}>
            {[...(hasSignIn ? [] : variables), "TOFU_REGISTRY_SUBMISSIONS=approval  # or open, or owners"].join("\n")}
          </pre>
        </li>
      </ol>
    </>,
  );
}
