import * as z from "zod";
import { MINUTE, sleep } from "../../../registry/domain/time.ts";
import { SourceError } from "../errors.ts";
import type { Transport } from "../transport.ts";
import type { AppCredentials, GitHubSettings } from "./settings.ts";

type Sender = Pick<Transport, "send">;

export interface Credentials {
  present: boolean;
  token(sender: Sender): Promise<string | undefined>;
  /** Drops a token that was refused. Returns whether another can be had. */
  renew(): boolean;
}

const LONGEST_SIGN_IN = MINUTE;
const LOOK_AGAIN_MILLISECONDS = 20;

const installations = z.array(z.object({ id: z.number() }));
const accessToken = z.object({ token: z.string(), expires_at: z.string() });

function badApp(why: string): SourceError {
  return new SourceError("bad-credentials", `The GitHub App cannot sign in: ${why}.`);
}

async function jwtOf({ id, privateKey }: AppCredentials): Promise<string> {
  const { default: githubAppJwt } = await import("universal-github-app-jwt");
  const { asPkcs8 } = await import("./app-key.ts");
  try {
    return (await githubAppJwt({ id: /^\d+$/.test(id) ? Number(id) : id, privateKey: asPkcs8(privateKey) })).token;
  } catch {
    throw badApp("its private key is not an RSA key in PEM form");
  }
}

async function installationToken(
  sender: Sender,
  apiUrl: string,
  app: AppCredentials,
): Promise<z.infer<typeof accessToken>> {
  const headers = { authorization: `Bearer ${await jwtOf(app)}`, accept: "application/vnd.github+json" };
  const call = (method: string, path: string): Promise<unknown> =>
    sender.send({ url: `${apiUrl}/app/installations${path}`, resource: "web", method, headers }, async (response) => {
      if (!response.ok) throw badApp(`GitHub answered ${response.status}; check its id, key and installation`);
      return response.json();
    });
  const installation = app.installationId || installations.parse(await call("GET", ""))[0]?.id;
  if (!installation) throw badApp("it is not installed on any account");
  return accessToken.parse(await call("POST", `/${encodeURIComponent(installation)}/access_tokens`));
}

export function credentialsOf({ token, app, apiUrl }: GitHubSettings): Credentials {
  if (!app) return { present: token !== undefined, token: async () => token, renew: () => false };
  let current: { token: string; renewAt: number } | undefined;
  // A time and not a promise: on Workers, one whose invocation has ended never settles.
  let signingInUntil = 0;
  return {
    present: true,
    async token(sender) {
      // Requests share one sign-in. If it fails, perhaps because its own work was ended, the next one tries.
      while (Date.now() < signingInUntil) await sleep(LOOK_AGAIN_MILLISECONDS);
      if (!current || Date.now() >= current.renewAt) {
        signingInUntil = Date.now() + LONGEST_SIGN_IN;
        const issued = await installationToken(sender, apiUrl, app).finally(() => {
          signingInUntil = 0;
        });
        const lifetime = Date.parse(issued.expires_at) - Date.now();
        current = { token: issued.token, renewAt: Date.now() + Math.max(lifetime - 5 * MINUTE, lifetime / 2) };
      }
      return current.token;
    },
    renew() {
      current = undefined;
      return true;
    },
  };
}
