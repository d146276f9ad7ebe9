import { randomUUID } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import * as z from "zod";
import { parseName } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { unlessThrown } from "../../registry/domain/errors.ts";
import { RULE_EFFECTS } from "../../registry/ports/mirror-rule-store.ts";
import { giveToFolderOwner, ignoreMissing, stampOf, statOf } from "../../registry/storage/node/fs-helpers.ts";
import { replaceFile } from "../../registry/storage/node/replace-file.ts";

const schema = z.object({
  /** Names this state in the data folder's notes. */
  id: z.uuid(),
  closed: z.boolean(),
  namespaces: z.array(z.string().transform((name) => parseName(name, "namespace"))),
  hasPrivateTree: z.boolean(),
  /** Each must not work past `endsAt`, which is 0 for a revoked one. After `expiresAt` the entry is not needed. */
  credentials: z.array(z.object({ hash: z.string(), endsAt: z.number(), expiresAt: z.number().optional() })),
  removedRules: z.array(z.string()),
  removedReceivers: z.array(z.string()).default([]),
  blocks: z.array(z.object({ name: z.string(), aliases: z.array(z.string()), blockedAt: z.number() })),
  mirrorRules: z
    .array(
      z.object({
        effect: z.enum(RULE_EFFECTS),
        rule: z.string(),
        reason: z.string().optional(),
        addedBy: z.string(),
        addedAt: z.number(),
      }),
    )
    .default([]),
  longestLifetime: z.object({ lifetime: z.number(), since: z.number() }).optional(),
});

/** All that takes access away. It is kept beside the database, so that a lost or older one gives nothing back. */
export type Restrictions = z.infer<typeof schema>;

export function noRestrictions(): Restrictions {
  const lists = { credentials: [], removedRules: [], removedReceivers: [], blocks: [], mirrorRules: [] };
  return { id: randomUUID(), closed: false, namespaces: [], hasPrivateTree: false, ...lists };
}

/** Undefined if the file is missing or damaged. */
export function readRestrictions(file: string): Restrictions | undefined {
  try {
    const text = readFileSync(file, "utf8");
    return unlessThrown(() => schema.parse(JSON.parse(text)));
  } catch (error) {
    return ignoreMissing(error);
  }
}

/** Writes it whole, unless the file already says the same. The caller holds the state's lock. */
export async function saveJson(file: string, value: object): Promise<void> {
  const text = `${JSON.stringify(value)}\n`;
  while (unlessThrown(() => readFileSync(file, "utf8")) !== text) {
    const stats = statOf(file);
    if (!(await replaceFile(file, encodeText(text), stats && stampOf(stats)))) continue;
    giveToFolderOwner(file);
    return;
  }
}

export async function writeRestrictions(file: string, restrictions: Restrictions): Promise<void> {
  const isNew = !statOf(file);
  await saveJson(file, restrictions);
  if (isNew) unlessThrown(() => chmodSync(file, 0o600));
}
