import { type Name, nameOf } from "../domain/address.ts";
import { ownerOf } from "../domain/aliases.ts";
import { expiryState, hasKeyFiles, type KeyFacts, keyringFor, type RegisteredKey } from "../domain/keyring.ts";
import { readKeyFacts } from "../domain/pgp/public-keys.ts";
import { isoDate } from "../domain/time.ts";
import { keyFolder } from "../domain/tree-paths.ts";
import { errorAt, type Problem, unusableFile, warningAt } from "./finding.ts";
import { ownsProvider, type TreeContext } from "./tree-context.ts";

interface KeyPlace {
  path: string;
  owner: Name;
  provider?: Name;
}

async function folderProblems(
  context: TreeContext,
  { path, owner, provider }: KeyPlace,
  inFile: KeyFacts[],
): Promise<Problem[]> {
  const actualOwner = ownerOf(owner, context.aliases);
  if (actualOwner !== owner && !Object.values(context.aliases.owners).includes(owner)) {
    const message = `No provider uses this key: those of ${owner} take their keys from ${keyFolder(actualOwner)}.`;
    return [warningAt("unused-key", "", message, "Delete the file, or change `owners` in aliases.json.")];
  }
  if (provider === undefined || ownsProvider(context, owner, provider)) return [];
  const meant = nameOf(provider.replace(/^(terraform|opentofu)-provider-/, ""));
  if (!meant || meant === provider) {
    const message = `No provider uses this key: there is no ${owner}/${provider}.`;
    return [warningAt("unused-key", "", message, "Add the provider, or delete the file.")];
  }
  const keyring = keyringFor(await context.keysOf(owner), meant);
  const isMissed =
    ownsProvider(context, owner, meant) &&
    inFile.some(({ fingerprint }) => !keyring.keys.some((key) => key.fingerprint === fingerprint));
  const effect = hasKeyFiles(keyring)
    ? ` ${owner}/${meant} is served with other keys, so what this one signed does not install.`
    : ` ${owner}/${meant} has no key, and installs only where it is countersigned.`;
  return [
    (isMissed ? errorAt : warningAt)(
      "misplaced-key",
      "",
      `The folder is named after the repository, so it matches no provider.${isMissed ? effect : ""}`,
      `Run \`key add ${path} --namespace ${owner} --provider ${meant}\`, and delete this file.`,
    ),
  ];
}

function expiryProblems(key: RegisteredKey, now: number): Problem[] {
  const [{ keyId, expiresAt, retired, revoked }, state] = [key, expiryState(key, now)];
  if (expiresAt === undefined || retired || revoked || state === "active") return [];
  const remedy = "Ask its owner for the renewed key, and register that with `key add`.";
  const date = isoDate(expiresAt);
  if (state === "expiring") return [warningAt("expiring-key", `key ${keyId}`, `The key expires on ${date}.`, remedy)];
  const message = `The key expired on ${date}. What it signed installs, with a warning from tofu.`;
  return [warningAt("expired-key", `key ${keyId}`, message, remedy)];
}

export async function keyProblems(context: TreeContext, place: KeyPlace, bytes: Uint8Array): Promise<Problem[]> {
  let inFile: KeyFacts[];
  try {
    inFile = await readKeyFacts(bytes);
  } catch (error) {
    return [unusableFile("invalid-key", error)];
  }
  // The keyring has the newest copy of each key, and what was decided about it.
  const { keys } = keyringFor(await context.keysOf(place.owner), place.provider);
  const registered = keys.filter((key) => inFile.some(({ fingerprint }) => fingerprint === key.fingerprint));
  return [
    ...(await folderProblems(context, place, inFile)),
    ...registered.flatMap((key) => expiryProblems(key, context.now)),
  ];
}
