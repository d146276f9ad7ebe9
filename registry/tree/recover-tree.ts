import { noop } from "es-toolkit";
import type { Address, Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { addressAt, namespacePath, packagePath, treeFileAt } from "../domain/tree-paths.ts";
import { respellFile } from "../domain/tree-spelling.ts";
import { lossesIn, recoverable } from "../domain/version-losses.ts";
import { type EditPorts, editPackage, RECOVERED, RECOVERY_ACTOR } from "./edit-tree.ts";
import { rememberedRevocations } from "./key-losses.ts";
import { eventOf, readForChange, writeLogged } from "./logged-change.ts";
import { compareWithState, rememberedPaths } from "./losses.ts";
import { readJsonFile, readOwnerKeys } from "./read-tree.ts";

/** Puts back what a package's file has lost, for whatever decides by reading it. Returns the versions still missing. */
export async function recoverPackage(ports: EditPorts, address: Address): Promise<string[]> {
  const path = packagePath(address);
  const remembered = await ports.remembered.of([path]);
  const json =
    remembered.length > 0
      ? await readJsonFile(ports.tree, path, (json) => respellFile(treeFileAt(path), json))
      : undefined;
  const losses = lossesIn(json, remembered);
  const recovered = new Set(recoverable(json, losses, remembered));
  if (recovered.size > 0) await editPackage(ports, address, { actor: RECOVERY_ACTOR }, noop);
  return losses.flatMap((loss) => (recovered.has(loss) ? [] : loss.version));
}

/** Puts back what a key file or a namespace's file has lost. Returns whether there was anything. */
async function recoverKeyFile(ports: EditPorts, owner: Name, path: string): Promise<boolean> {
  const content = await readForChange(ports, path);
  const { losses, bytes } = await compareWithState(ports, path, content?.bytes);
  if (losses.length === 0 || !bytes) return false;
  const events = losses.map(({ version, kind }) => {
    const detail = `${version}: ${path} had lost ${RECOVERED[kind]}.`;
    return eventOf(ports.clock, RECOVERY_ACTOR, owner, { action: "key-recovered", detail });
  });
  return (await writeLogged(ports, path, bytes, content?.stamp, { events })) || recoverKeyFile(ports, owner, path);
}

/** Puts back an owner's lost revocations and retirements. Returns the files that it wrote. */
export async function recoverKeys(ports: EditPorts, owner: Name): Promise<string[]> {
  const paths = [namespacePath(owner)];
  if ((await rememberedRevocations(ports, owner)).length > 0) {
    const { files } = await readOwnerKeys(ports.tree, owner);
    paths.push(...files.flatMap(({ path, problem }) => (problem ? [] : path)));
  }
  const written: string[] = [];
  for (const path of paths) if (await recoverKeyFile(ports, owner, path)) written.push(path);
  return written;
}

/** Puts back what every package and owner has lost. A file that is invalid is left as it is. */
export async function recoverTree(ports: EditPorts): Promise<void> {
  const unlessInvalid = (error: unknown): void => {
    if (!(error instanceof RegistryError && error.code === "invalid-file")) throw error;
  };
  const records = [...(await ports.remembered.under("keys/")), ...(await ports.remembered.under("namespaces/"))];
  const owners = records.flatMap(({ path, isWithdrawn }) => {
    const file = isWithdrawn ? treeFileAt(path) : undefined;
    return file?.kind === "key" ? file.owner : file?.kind === "namespace" ? file.namespace : [];
  });
  for (const owner of new Set(owners)) await recoverKeys(ports, owner).catch(unlessInvalid);
  for await (const paths of rememberedPaths(ports)) {
    for (const address of paths.flatMap((path) => addressAt(path) ?? [])) {
      await recoverPackage(ports, address).catch(unlessInvalid);
    }
  }
}
