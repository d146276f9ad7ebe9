import { messageOf, RegistryError } from "../domain/errors.ts";
import { describeFlaws, type Flaw, parseJson } from "../domain/json-file.ts";
import { describeBytes, KIB, LIMITS } from "../domain/limits.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import { deriveContent } from "./index-content.ts";

/** Reads a file as the index does. Returns the flaws that cost a package some of its entries. */
async function flawsIn(path: string, bytes: Uint8Array): Promise<Flaw[]> {
  if (bytes.length > LIMITS.treeFileBytes) {
    throw new RegistryError("too-large", `It is over the limit of ${describeBytes(LIMITS.treeFileBytes)}.`);
  }
  const file = treeFileAt(path);
  if (!file) parseJson(bytes);
  const derived = file && (await deriveContent(file, bytes));
  return derived && "address" in file ? derived.flaws : [];
}

/** Stated in docs/reference/limits.md. */
const ROOM_FOR_WITHDRAWALS = 64 * KIB;

/** Refuses a new version that would leave its package's file too full for `withdraw`. */
export function requireRoomToWithdraw(path: string, bytes: Uint8Array): void {
  if (bytes.length <= LIMITS.treeFileBytes - ROOM_FOR_WITHDRAWALS) return;
  const [limit, room] = [LIMITS.treeFileBytes, ROOM_FOR_WITHDRAWALS].map(describeBytes);
  throw new RegistryError(
    "conflict",
    `Nothing was changed, since ${path} is full: the last ${room} of its ${limit} are kept for withdrawals. The operator can remove old entries from it.`,
  );
}

/** Refuses a file's new content unless the registry can read all that it could before. */
export async function requireReadable(path: string, bytes: Uint8Array, previous?: Uint8Array): Promise<void> {
  const refusal = (problem: string): RegistryError =>
    new RegistryError(
      "conflict",
      `Nothing was changed, since ${path} could not be read afterwards. ${problem} If the file is full, the operator can remove old entries from it.`,
    );
  const flaws = await flawsIn(path, bytes).catch((error: unknown) => {
    throw refusal(messageOf(error));
  });
  if (flaws.length > 0 && flaws.length > (previous ? await flawsIn(path, previous) : []).length) {
    throw refusal(`${describeFlaws(flaws)}.`);
  }
}
