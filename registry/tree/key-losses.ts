import type { Key } from "openpgp";
import type { Name } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { unlessThrown } from "../domain/errors.ts";
import { formatJson, parseJson } from "../domain/json-file.ts";
import type { KeyFacts } from "../domain/keyring.ts";
import { type NamespaceFile, readKeyDecisions, respellNamespace } from "../domain/namespace-file.ts";
import { mergeKeys, readKeyFacts, readPublicKeys } from "../domain/pgp/public-keys.ts";
import type { Loss, RememberedVersion } from "../domain/remembered.ts";
import {
  APPROVAL_RECORD,
  lostDecisions,
  nameDecision,
  rememberDecision,
  rememberKey,
  remembersApproval,
  revokedParts,
  revokingCopies,
} from "../domain/remembered-keys.ts";
import { keyFolder, namespacePath } from "../domain/tree-paths.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import { pendingChangeTo } from "./logged-change.ts";
import { readDecisions, readOwnerKeys } from "./read-tree.ts";

type StatePorts = Pick<Ports, "remembered">;

/** What a file has lost, and the file with that put back. */
type Restored = { losses: Loss[]; bytes: Uint8Array | undefined };

/** An invalid file is left as it is: it has a problem of its own, and lets no key sign. */
export async function withRememberedDecisions(
  ports: Pick<Ports, "remembered" | "outbox" | "hasher">,
  path: string,
  bytes: Uint8Array | undefined,
): Promise<Restored> {
  const file = unlessThrown((): NamespaceFile => (bytes ? readKeyDecisions(parseJson(bytes)) : {}));
  if (!file) return { losses: [], bytes };
  let remembered = await ports.remembered.of([path], { withEntries: true });
  if (!file.needs_approval && remembersApproval(remembered)) {
    // A waiver may be under way. That is asked first, since it moves on to the state.
    const pending = (await pendingChangeTo(ports, path, bytes))?.remembered ?? [];
    remembered = [...(await ports.remembered.of([path], { withEntries: true })), ...pending];
  }
  const lost = lostDecisions(file.keys ?? [], remembered);
  const losses = lost.map((decision): Loss => ({ version: nameDecision(decision), kind: "decision" }));
  const hasLostApproval = !file.needs_approval && remembersApproval(remembered);
  if (hasLostApproval) losses.push({ version: APPROVAL_RECORD, kind: "approval" });
  if (losses.length === 0) return { losses, bytes };
  const json = (bytes ? respellNamespace(parseJson(bytes)) : {}) as NamespaceFile;
  if (lost.length > 0) json.keys = [...(json.keys ?? []), ...lost];
  if (hasLostApproval) json.needs_approval = true;
  return { losses, bytes: formatJson(json, bytes) };
}

/** The copies of an owner's keys that revoke something, whether or not their files are still there. */
export async function rememberedRevocations({ remembered }: StatePorts, owner: Name): Promise<KeyFacts[]> {
  return revokingCopies(await remembered.under(keyFolder(owner)));
}

/** A revocation applies to every copy of the key, so also to an older one under another name. */
export async function withRememberedRevocations(
  ports: StatePorts,
  owner: Name,
  bytes: Uint8Array | undefined,
): Promise<Restored> {
  const copies = bytes ? await rememberedRevocations(ports, owner) : [];
  const keys = bytes && copies.length > 0 ? await readKeyFacts(bytes).catch(() => []) : [];
  const lost = copies.filter((copy) =>
    keys.some(
      (key) =>
        key.fingerprint === copy.fingerprint &&
        !key.revoked &&
        revokedParts(copy).some((part) => !revokedParts(key).includes(part)),
    ),
  );
  if (lost.length === 0) return { losses: [], bytes };
  const armors: string[] = [];
  for (const key of keys) {
    let { armor } = key;
    for (const copy of lost.filter(({ fingerprint }) => fingerprint === key.fingerprint))
      armor = await mergeArmors(armor, copy.armor);
    armors.push(armor);
  }
  const fingerprints = new Set(lost.map(({ fingerprint }) => fingerprint));
  return {
    losses: Array.from(fingerprints, (version) => ({ version, kind: "revocation" })),
    bytes: encodeText(armors.join("")),
  };
}

async function mergeArmors(...armors: string[]): Promise<string> {
  const keys = await Promise.all(armors.map((armor) => readPublicKeys(encodeText(armor))));
  const [stored, copy] = keys.flat() as [Key, Key];
  return (await mergeKeys(stored, copy)).armor();
}

/** What to remember of the keys of an owner for whom an earlier release recorded a revocation or retirement. */
export async function rememberedOfEarlierKeys(tree: Tree, owner: Name): Promise<RememberedVersion[]> {
  const decisions = (await readDecisions(tree, owner).catch(() => undefined)) ?? [];
  const { files } = await readOwnerKeys(tree, owner);
  return [
    ...decisions.map((decision) => rememberDecision(namespacePath(owner), decision)),
    ...files.flatMap(({ path, keys }) => keys.map((key) => rememberKey(path, key))).filter((one) => one.isWithdrawn),
  ];
}
