import { quoted, RegistryError } from "../domain/errors.ts";
import { hasKeyInUse, type KeyFacts, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import { type KeyDecision, readNamespaceFile } from "../domain/namespace-file.ts";
import { impliesDecision } from "../domain/remembered-keys.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import { isoTime } from "../domain/time.ts";
import { editNamespace, recoverKeys } from "../tree/edit-tree.ts";
import { keysInForce } from "../tree/keys-in-force.ts";
import { readNamespace, readSettings } from "../tree/read-tree.ts";
import type { PackageVersions } from "./judge-survey.ts";
import { formatScope, type KeyScope, keyScopeOf, type NamedScope, providersIn } from "./key-scope.ts";
import { type KeyPorts, reportRevocation, withdrawalEvents } from "./withdrawn-versions.ts";

export interface KeyDecisionRequest extends NamedScope {
  /** A fingerprint or a 16-digit key id, as gpg prints them. */
  key: string;
  status: KeyDecision["status"];
  reason: string;
  actor: string;
}

export interface DecisionReport {
  steps: Step[];
  withdrawn: PackageVersions[];
}

function findKey({ files }: OwnerKeys, scope: KeyScope, text: string): KeyFacts {
  const wanted = text.replace(/\s+/g, "").replace(/^0x/i, "").toUpperCase();
  if (!/^([0-9A-F]{16}|[0-9A-F]{40}|[0-9A-F]{64})$/.test(wanted)) {
    throw new RegistryError("invalid-input", `${quoted(text)} names no key. Give its fingerprint or its 16-digit id.`);
  }
  const matches = files
    .filter(({ provider }) => !scope.provider || !provider || provider === scope.provider)
    .flatMap(({ keys }) => keys)
    .filter(({ fingerprint, keyId }) => wanted === fingerprint || wanted === keyId);
  const [key] = matches;
  if (key && matches.every(({ fingerprint }) => fingerprint === key.fingerprint)) return key;
  throw key
    ? new RegistryError("conflict", `Several keys have the id ${wanted}. Give the whole fingerprint.`)
    : new RegistryError("not-found", `Key ${wanted} is not registered for ${formatScope(scope)}. List its keys.`);
}

/** Retires a key, so that it signs nothing new, or revokes it, which also withdraws what it signed. */
export async function decideKey(ports: KeyPorts, request: KeyDecisionRequest): Promise<DecisionReport> {
  const { status, reason, actor } = request;
  const { aliases } = await readSettings(ports.tree);
  const scope = keyScopeOf(request.namespace, request.provider, aliases);
  await readNamespace(ports.tree, scope.owner);
  await recoverKeys(ports, scope.owner);
  const key = findKey(await keysInForce(ports, scope.owner), scope, request.key);
  const { fingerprint, keyId } = key;
  const { provider } = scope;

  const detail = `${fingerprint}${provider ? ` for ${provider}` : ""}: ${reason}`;
  const providers = await providersIn(ports.tree, scope, aliases);
  const revocation = { key, reason: `Its signing key ${keyId} was revoked: ${reason}` };
  const effects = status === "revoked" ? await withdrawalEvents(ports, providers, revocation, actor) : [];
  let recorded: string = status;
  const isNew = await editNamespace(ports, scope.owner, { actor, action: `key-${status}`, detail, effects }, (file) => {
    const earlier = readNamespaceFile(file).keys?.find((other) =>
      impliesDecision(other, { fingerprint, provider, status }),
    );
    recorded = earlier?.status ?? status;
    const utc_time = isoTime(ports.clock.now());
    if (!earlier) file.keys = [...(file.keys ?? []), { fingerprint, provider, status, reason, utc_time }];
  });
  if (!isNew) return { steps: [passed(recorded, `Key ${keyId} is already ${recorded}.`)], withdrawn: [] };

  const stored = await keysInForce(ports, scope.owner);
  const steps = [
    status === "retired"
      ? passed("retired", `Key ${keyId} signs nothing new for ${formatScope(scope)}. What it signed stays listed.`)
      : passed("revoked", `Key ${keyId} is revoked for ${formatScope(scope)}.`),
  ];
  const keyless = providers.filter(({ name }) => {
    const keyring = keyringFor(stored, name);
    return keyring.keys.some((other) => other.fingerprint === fingerprint) && !hasKeyInUse(keyring);
  });
  if (keyless.length > 0) {
    const names = keyless.map(({ name }) => name).join(", ");
    steps.push(
      warning("next release", `No key may sign for ${names} now. Register a new one before the next release.`),
    );
  }
  if (status === "retired") return { steps, withdrawn: [] };
  const report = await reportRevocation(ports, providers, revocation, actor);
  return { steps: [...steps, ...report.steps], withdrawn: report.withdrawn };
}
