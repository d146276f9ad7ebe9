import { tokenVariable } from "../../registry/domain/host.ts";
import { RemoteError } from "../../registry/net/remote.ts";
import { credentialFor, readConfigurationFiles, usualConfigurationFiles } from "../net/client-settings.ts";
import { Diagnosis, type Examination } from "./examination.ts";
import type { Standing } from "./standing.ts";

const skeleton = (host: string): string => host.toLowerCase().replace(/^https?:\/\/|[^a-z0-9]/g, "");

/** A token that was meant for this host, and that clients do not find. */
function nearMiss({ host, settings }: Examination): string | undefined {
  const meant = [skeleton(host), skeleton(host.replace(/:\d+$/, ""))];
  const variable = Object.keys(process.env).find((name) =>
    meant.includes(skeleton(/^tf_token_(.+)/i.exec(name)?.[1] ?? "")),
  );
  if (variable) return `${variable} is set, but clients do not take it for this host.`;
  const block = settings.credentials.find((credential) => meant.includes(skeleton(credential.host)));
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

export function howToGiveToken(examination: Examination): string {
  const { host } = examination;
  const variable = tokenVariable(host);
  const set = host.includes(":")
    ? `Run \`env '${variable}=TOKEN' tofu init\` (a shell cannot export a name with a colon)`
    : `Set ${variable}`;
  const block = `add a credentials "${host}" block`;
  const others = examination.offersLogin === false ? `or ${block}` : `${block}, or run \`tofu login ${host}\``;
  return [nearMiss(examination), `${set}, ${others}.`].filter(Boolean).join(" ");
}

/** Finds the token that a client would send. Clients send it exactly as it is. */
export function findToken(examination: Examination): string | undefined {
  const credential = credentialFor(examination.settings, examination.host);
  if (!credential) return undefined;
  const { token, place } = credential;
  const flaw = /^bearer\s/i.test(token)
    ? 'starts with "Bearer", which clients add themselves'
    : /^(["']).*\1$|^\$[{\w]/.test(token)
      ? "has quotes around it, or is a variable that was not expanded"
      : /[^\x20-\x7e]/.test(token) && "has a line break or another stray character";
  if (flaw) throw new Diagnosis("credentials", `The token in ${place} ${flaw}. Set it to the token alone.`);
  examination.credential = credential;
  return token.trim() || undefined;
}

/** For `catch`, on a request that carries the token. */
export function blameCredentials(examination: Examination, error: unknown): never {
  if (!(error instanceof RemoteError) || error.failure !== "denied") throw error;
  const { credential, settings, host } = examination;
  const answer = examination.answer(error);
  if (!credential)
    throw new Diagnosis("credentials", `${answer} No token is set for ${host}. ${howToGiveToken(examination)}`);
  const other = settings.credentials.find(
    (candidate) => candidate.host === host && candidate.token !== credential.token,
  );
  const shadowed = other ? ` It takes precedence over the one in ${other.place}.` : "";
  const remedy =
    credential.token.trim() === ""
      ? "is empty. In CI, check that the secret reaches this job."
      : "is refused. Replace it.";
  throw new Diagnosis("credentials", `${answer} The token in ${credential.place} ${remedy}${shadowed}`);
}

export function reportCredentials(examination: Examination, standing: Standing | undefined): void {
  const { credential, host } = examination;
  if (standing) examination[standing.isKnown ? "pass" : "warn"]("credentials", standing.detail);
  else if (credential?.token.trim())
    examination.pass("credentials", `The token in ${credential.place} is sent, and is not refused.`);
  else if (credential)
    examination.warn("credentials", `${credential.place} is empty, so only public packages install.`);
  else if (nearMiss(examination)) examination.warn("credentials", `No token is sent. ${howToGiveToken(examination)}`);
  else
    examination.pass("credentials", `None is set or asked for. Private packages need one in ${tokenVariable(host)}.`);
}
