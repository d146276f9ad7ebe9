import { THIS_PLATFORM } from "../../testkit/clients.ts";
import type { Repo } from "../../testkit/github/index.ts";
import { OAUTH_APP } from "../../testkit/github/oauth.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { type ProviderAssetOptions, providerAssets } from "../../testkit/releases.ts";

export const PUBLIC_URL = "https://registry.example.test";
export const WIDGET = "acme/terraform-provider-widget";
export const WIDGET_KEYS = "/providers/acme/widget/keys";
export const ACME_KEYS = "/namespaces/acme/keys";

export const SIGN_IN_ENV = {
  TOFU_REGISTRY_GITHUB_CLIENT_ID: OAUTH_APP.id,
  TOFU_REGISTRY_GITHUB_CLIENT_SECRET: OAUTH_APP.secret,
  TOFU_REGISTRY_SUBMISSIONS: "open",
};

/** For a running registry, where submissions wait for approval. */
export const APPROVAL_ENV = {
  ...SIGN_IN_ENV,
  TOFU_REGISTRY_PUBLIC_URL: "https://registry.example.test",
  TOFU_REGISTRY_SUBMISSIONS: "approval",
};

/** A key that no test changes, so that gpg is started only once for the same thing. */
export function steadySigner(): Signer {
  const signer = createSigner();
  const armor = signer.publicKey();
  const signatures = new Map<string, Uint8Array>();
  function sign(data: Uint8Array | string) {
    if (!signatures.has(String(data))) signatures.set(String(data), signer.sign(data));
    return signatures.get(String(data));
  }
  return { ...signer, publicKey: () => armor, sign };
}

export function release(
  repo: Repo,
  version: string,
  signer?: Pick<Signer, "sign">,
  extra: Partial<ProviderAssetOptions> = {},
) {
  const assets = providerAssets({ repository: repo.name, version, platforms: [THIS_PLATFORM], signer, ...extra });
  return repo.release(`v${version}`, assets);
}

export const cookiesOf = (response: Response) =>
  response.headers
    .getSetCookie()
    .map((cookie) => cookie.split(";")[0])
    .join("; ");

export const step = (report, name: string) => report.steps.find((entry) => entry.name === name);
