// A data folder has a note for each state that restricts it or lives elsewhere, so that a state that is lost or was not
// named is missed. The notes name no namespace, and git ignores them.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { messageOf, RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { giveToFolderOwner } from "../../registry/storage/node/fs-helpers.ts";
import { hideFromGit, stateFolderAt } from "../../registry/storage/node/state-folder.ts";
import { DEFAULT_STATE, type Folders, isFolder, pathWithin, STATE_NOTE_FOLDER } from "../paths.ts";
import { noRestrictions, type Restrictions, readRestrictions, saveJson } from "./restrictions-file.ts";

const schema = z.object({
  state: z.string(),
  closed: z.boolean(),
  privateNamespaces: z.number(),
  hasPrivateTree: z.boolean(),
});

export type StateNote = z.infer<typeof schema> & { file: string };

/** `git clean -x` removes the first together with the state, and leaves the second. */
function noteFolders(data: string): string[] {
  const git = join(data, ".git");
  return [data, ...(isFolder(git) ? [git] : [])].map((folder) => join(folder, STATE_NOTE_FOLDER));
}

export function notesIn(data: string): StateNote[] {
  return noteFolders(data).flatMap((folder) =>
    (unlessThrown(() => readdirSync(folder)) ?? []).flatMap((name) => {
      const file = join(folder, name);
      const note = name.endsWith(".json") && unlessThrown(() => schema.parse(JSON.parse(readFileSync(file, "utf8"))));
      return note ? { ...note, state: resolve(data, note.state), file } : [];
    }),
  );
}

/** Those of this state, and of any that was in its place. */
export function ownNotes({ data, state }: Folders, id: string): StateNote[] {
  return notesIn(data).filter((note) => basename(note.file) === `${id}.json` || note.state === state);
}

export function isStricter(note: StateNote, { closed, namespaces, hasPrivateTree }: Restrictions): boolean {
  return (
    (note.closed && !closed) || note.privateNamespaces > namespaces.length || (note.hasPrivateTree && !hasPrivateTree)
  );
}

/** Where --state was not given, another state is meant if it is the only one, is in use, or is the stricter one. */
export function requireNoStateElsewhere(options: { state?: string }, { data, state }: Folders): void {
  if (options.state !== undefined) return;
  const own = stateFolderAt(state);
  const restrictions = readRestrictions(own.restrictions) ?? noRestrictions();
  const other = notesIn(data).find((note) => {
    const { database } = stateFolderAt(note.state);
    if (note.state === state || !existsSync(database)) return false;
    return !existsSync(own.database) || existsSync(`${database}-shm`) || isStricter(note, restrictions);
  });
  if (!other) return;
  throw new RegistryError(
    "conflict",
    `The state of ${data} is in ${other.state}. Name it with --state or TOFU_REGISTRY_STATE, or a second one with --state ${state}.`,
  );
}

function prepareFolder(folder: string): void {
  if (mkdirSync(folder, { recursive: true })) giveToFolderOwner(folder);
  hideFromGit({ folder });
}

/** A data folder may be read-only, so a failure counts only where a stricter note stays behind. */
export async function writeNote(folders: Folders, restrictions: Restrictions): Promise<void> {
  const { data, state } = folders;
  const { id, closed, namespaces, hasPrivateTree } = restrictions;
  const isNeeded = closed || namespaces.length > 0 || hasPrivateTree || state !== join(data, DEFAULT_STATE);
  const files = isNeeded ? noteFolders(data).map((folder) => join(folder, `${id}.json`)) : [];
  const [earlier, place] = [ownNotes(folders, id), pathWithin(data, state) ?? state];
  try {
    for (const file of files) {
      prepareFolder(dirname(file));
      await saveJson(file, { state: place, closed, privateNamespaces: namespaces.length, hasPrivateTree });
    }
    for (const note of earlier) if (!files.includes(note.file)) rmSync(note.file, { force: true });
  } catch (error) {
    const stale = earlier.find((note) => isStricter(note, restrictions));
    if (!stale) return;
    throw new RegistryError(
      "forbidden",
      `${stale.file} cannot be changed (${messageOf(error)}), so the registry stays as private as it was. Run this where the data folder can be written.`,
    );
  }
}
