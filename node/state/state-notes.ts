// A data folder has a note for each state that restricts it or lives elsewhere, so that a state that is lost or was not
// named is missed. The notes name no namespace, and git ignores them.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { messageOf, RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { giveToFolderOwner } from "../../registry/storage/node/fs-helpers.ts";
import { hideFromGit } from "../../registry/storage/node/state-folder.ts";
import { DEFAULT_STATE, type Folders, pathWithin, STATE_NOTE_FOLDER } from "../paths.ts";
import { type Restrictions, saveJson } from "./restrictions-file.ts";

const schema = z.object({
  state: z.string(),
  closed: z.boolean(),
  privateNamespaces: z.number(),
  hasPrivateTree: z.boolean(),
});

export type StateNote = z.infer<typeof schema> & { file: string };

const fileOf = (data: string, id: string): string => join(data, STATE_NOTE_FOLDER, `${id}.json`);

export function notesIn(data: string): StateNote[] {
  const folder = join(data, STATE_NOTE_FOLDER);
  const names = unlessThrown(() => readdirSync(folder)) ?? [];
  return names.flatMap((name) => {
    const file = join(folder, name);
    const note = name.endsWith(".json") && unlessThrown(() => schema.parse(JSON.parse(readFileSync(file, "utf8"))));
    return note ? { ...note, state: resolve(data, note.state), file } : [];
  });
}

/** Those of this state, and of any that was in its place. */
export function ownNotes({ data, state }: Folders, id: string): StateNote[] {
  return notesIn(data).filter((note) => note.file === fileOf(data, id) || note.state === state);
}

export function isStricter(note: StateNote, { closed, namespaces, hasPrivateTree }: Restrictions): boolean {
  return (
    (note.closed && !closed) || note.privateNamespaces > namespaces.length || (note.hasPrivateTree && !hasPrivateTree)
  );
}

/** Where --state was not given, no second state is started beside one that exists. */
export function requireNoStateElsewhere(options: { state?: string }, { data, state }: Folders): void {
  if (options.state !== undefined || existsSync(join(state, "state.db"))) return;
  const other = notesIn(data).find((note) => existsSync(join(note.state, "state.db")));
  if (!other) return;
  throw new RegistryError(
    "conflict",
    `The state of ${data} is in ${other.state}. Name it with --state or TOFU_REGISTRY_STATE, or start a second one with --state ${state}.`,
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
  const [file, earlier] = [fileOf(data, id), ownNotes(folders, id)];
  try {
    if (isNeeded) {
      prepareFolder(join(data, STATE_NOTE_FOLDER));
      const place = pathWithin(data, state) ?? state;
      await saveJson(file, { state: place, closed, privateNamespaces: namespaces.length, hasPrivateTree });
    }
    for (const note of earlier) if (!isNeeded || note.file !== file) rmSync(note.file, { force: true });
  } catch (error) {
    const stale = earlier.find((note) => isStricter(note, restrictions));
    if (!stale) return;
    throw new RegistryError(
      "forbidden",
      `${stale.file} cannot be changed (${messageOf(error)}), so the registry stays as private as it was. Run this where the data folder can be written.`,
    );
  }
}
