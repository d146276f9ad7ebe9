import { createReadStream, existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { decodeText, readAll, streamFrom } from "../../registry/domain/bytes.ts";
import { COPIED_ROOTS } from "../../registry/domain/copied-paths.ts";
import { messageOf, quoted, RegistryError } from "../../registry/domain/errors.ts";
import { gunzip } from "../../registry/domain/gunzip.ts";
import { KIB } from "../../registry/domain/limits.ts";
import { type TarEntry, tarEntries } from "../../registry/domain/tar.ts";
import { openStateFolder } from "../../registry/storage/node/state-folder.ts";
import { type Folders, temporaryFolder } from "../paths.ts";
import { FORMAT, LABEL, type Totals } from "./format.ts";

function requireEmpty({ data, state }: Folders): void {
  const inState = existsSync(state)
    ? readdirSync(state).filter((name) => ![".gitignore", "lost+found"].includes(name))
    : [];
  const [found] = [
    ...COPIED_ROOTS.map((root) => join(data, root)).filter(existsSync),
    ...inState.map((name) => join(state, name)),
  ];
  if (found === undefined) return;
  throw new RegistryError(
    "conflict",
    `${found} exists, and nothing is ever restored over. Name empty folders with --data and --state.`,
  );
}

async function checkLabel({ header, body }: TarEntry): Promise<void> {
  if (header.name !== LABEL) throw new Error("it was not made by `tofu-registry backup`");
  const { format } = JSON.parse(decodeText(await readAll(streamFrom(body), KIB, "Its label")));
  if (format !== FORMAT) throw new RegistryError("conflict", "A newer tofu-registry made this backup. Upgrade.");
}

function locationOf({ header: { name, type } }: TarEntry, folders: Folders): string {
  const [root, ...rest] = name.split("/");
  const isKnown = root === "state" || (root === "data" && COPIED_ROOTS.includes(rest[0] ?? ""));
  const isPlain = rest.length > 0 && rest.every((segment) => !/^\.{0,2}$/.test(segment) && !segment.includes(sep));
  if (type === "file" && isKnown && isPlain) return join(folders[root as keyof Folders], ...rest);
  throw new Error(`it holds ${quoted(name)}, which no backup does`);
}

async function unpack(file: string, folders: Folders, signal: AbortSignal): Promise<Totals> {
  const totals: Totals = { files: 0, bytes: 0 };
  let isLabelled = false;
  // gzip's checksum covers every byte, and is checked at the very end.
  for await (const entry of tarEntries(gunzip(streamFrom(createReadStream(file, { signal }))))) {
    if (isLabelled) {
      const location = locationOf(entry, folders);
      mkdirSync(dirname(location), { recursive: true });
      const mode = entry.header.name.startsWith("state/") ? 0o600 : 0o644;
      await writeFile(location, entry.body, { mode, flag: "wx", signal });
      totals.files++;
      totals.bytes += entry.header.size;
    } else await checkLabel(entry);
    isLabelled = true;
  }
  if (!isLabelled) throw new Error("it is empty");
  return totals;
}

/** Nothing is put in place until the whole backup has been read and found sound. */
export async function restoreBackup(file: string, folders: Folders, signal: AbortSignal): Promise<Totals> {
  if (!existsSync(file)) throw new RegistryError("not-found", `${file} does not exist. Check the path.`);
  requireEmpty(folders);
  mkdirSync(folders.data, { recursive: true });
  openStateFolder(folders.state);
  // Inside each, since either may be a mount of its own.
  using data = temporaryFolder(join(folders.data, ".restore-"));
  using state = temporaryFolder(join(folders.state, ".restore-"));
  const drafts = { data: data.path, state: state.path };
  const totals = await unpack(file, drafts, signal).catch((error: unknown) => {
    if (error instanceof RegistryError || signal.aborted || "syscall" in Object(error)) throw error;
    throw new RegistryError("invalid-file", `${file} is not a whole backup: ${messageOf(error)}. Use another.`);
  });
  for (const part of ["state", "data"] as const)
    for (const name of readdirSync(drafts[part])) renameSync(join(drafts[part], name), join(folders[part], name));
  return totals;
}
