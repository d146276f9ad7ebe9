import { tokenVariable } from "../../registry/domain/host.ts";
import { credentialFor, readConfigurationFiles, usualConfigurationFiles } from "../net/client-settings.ts";
import type { Diagnosis } from "./diagnosis.ts";
import type { TokenIdentity } from "./identity.ts";

const lettersOf = (host: string): string => host.toLowerCase().replace(/^https?:\/\/|[^a-z0-9]/g, "");

/** A token that was meant for this host, and that clients do not find. */
function misplacedToken({ host, settings }: Diagnosis): string | undefined {
  const meant = [lettersOf(host), lettersOf(host.replace(/:\d+$/, ""))];
  const variable = Object.keys(process.env).find((name) =>
    meant.includes(lettersOf(/^tf_token_(.+)/i.exec(name)?.[1] ?? "")),
  );
  if (variable) return `${variable} is set, but clients do not take it for this host.`;
  const block = settings.credentials.find((credential) => meant.includes(lettersOf(credential.host)));
  if (block) return `${block.place} has credentials for "${block.host}", which must be exactly "${host}".`;
  const hidden = settings.onlyFile && credentialFor(readConfigurationFiles(usualConfigurationFiles()), host);
  if (hidden)
    return `${hidden.place} has a token, but clients read only ${settings.onlyFile} while TF_CLI_CONFIG_FILE or TERRAFORM_CONFIG names it.`;
  if (process.env.TOFU_REGISTRY_TOKEN) return "TOFU_REGISTRY_TOKEN is set, but tofu does not read it.";
  return (
    settings.helperIn &&
    `${settings.helperIn} names a credentials helper, which may have one, but which doctor does not run.`
  );
}

export function howToGiveToken(diagnosis: Diagnosis): string {
  const { host } = diagnosis;
  const variable = tokenVariable(host);
  const set = host.includes(":")
    ? `Run \`env '${variable}=TOKEN' tofu init\` (a shell cannot export a name with a colon)`
    : `Set ${variable}`;
  const block = `add a credentials "${host}" block`;
  const others = diagnosis.offersLogin === false ? `or ${block}` : `${block}, or run \`tofu login ${host}\``;
  return [misplacedToken(diagnosis), `${set}, ${others}.`].filter(Boolean).join(" ");
}

/** Finds the token that a client would send. Clients send it exactly as it is. */
export function findToken(diagnosis: Diagnosis): string | undefined {
  diagnosis.step = "credentials";
  const credential = credentialFor(diagnosis.settings, diagnosis.host);
  if (!credential) return undefined;
  const { token, place } = credential;
  const flaw = /^bearer\s/i.test(token)
    ? 'starts with "Bearer", which clients add themselves'
    : /^(["']).*\1$|^\$[{\w]/.test(token)
      ? "has quotes around it, or is a variable that was not expanded"
      : /[^\x20-\x7e]/.test(token) && "has a line break or another stray character";
  if (flaw) throw new Error(`The token in ${place} ${flaw}. Set it to the token alone.`);
  diagnosis.credential = credential;
  return token.trim() || undefined;
}

/** Why the registry turned a request away. */
export function explainDenial(diagnosis: Diagnosis): string {
  const { credential, settings, host } = diagnosis;
  if (!credential) return `No token is set for ${host}. ${howToGiveToken(diagnosis)}`;
  const other = settings.credentials.find(
    (candidate) => candidate.host === host && candidate.token !== credential.token,
  );
  const shadowed = other ? ` It takes precedence over the one in ${other.place}.` : "";
  const remedy =
    credential.token.trim() === ""
      ? "is empty. In CI, check that the secret reaches this job."
      : "is refused. Replace it.";
  return `The token in ${credential.place} ${remedy}${shadowed}`;
}

export function reportCredentials(diagnosis: Diagnosis, identity: TokenIdentity | undefined): void {
  diagnosis.step = "credentials";
  const { credential, host } = diagnosis;
  if (identity) diagnosis[identity.isKnown ? "pass" : "warn"](identity.detail);
  else if (credential?.token.trim()) diagnosis.pass(`The token in ${credential.place} is sent, and is not refused.`);
  else if (credential) diagnosis.warn(`${credential.place} is empty, so only public packages install.`);
  else if (misplacedToken(diagnosis)) diagnosis.warn(`No token is sent. ${howToGiveToken(diagnosis)}`);
  else diagnosis.pass(`None is set or asked for. Private packages need one in ${tokenVariable(host)}.`);
}
