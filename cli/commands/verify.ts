import type { Command } from "commander";
import { CODE_HOST_FLAGS } from "../../crawler/sources/index.ts";
import { output } from "../../node/output.ts";
import { interruptSignal } from "../../node/signals.ts";
import type { Administration } from "../../registry/admin/administration.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { flagOf } from "../../registry/domain/settings.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import type { Verification } from "../../registry/repair/verify-on-request.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { changeCommand, KEEP_FLAGS, withSettings } from "../options.ts";

/** Which keys are checked, and where lost files are fetched from. A running registry goes by its own. */
const SOURCE_FLAGS = ["upstream", "upstreamOrigin", "engine", "engineKey", "engineFingerprint", "signingKey"] as const;

type VerifyFlags = AdminFlags & { repair?: boolean };

async function verifyAll(admin: Administration, flags: VerifyFlags, progress: Progress): Promise<Verification> {
  const { repair, reason, signal } = flags;
  for (let cursor: string | undefined, total = 0; ; ) {
    const part: Verification = await admin.verifyFiles({ repair, reason, cursor });
    for (const { level, message, ...fields } of part.findings) output[level](message, fields);
    total = Math.max(total, part.total_files ?? 0, part.files);
    progress(part.files, total);
    if (!part.cursor) return part;
    signal?.throwIfAborted();
    cursor = part.cursor;
  }
}

async function verify(given: VerifyFlags, command: Command): Promise<void> {
  const unused = SOURCE_FLAGS.find((key) => given.registry && command.getOptionValueSource(key) === "cli");
  if (unused) command.error(`error: a running registry verifies with its own settings. Leave out '${flagOf(unused)}'.`);
  const flags = { ...given, signal: interruptSignal() };
  const { files, bytes, versions, whole } = await administer(flags, (admin) =>
    output.withProgress("Hashing", (progress) => verifyAll(admin, flags, progress)),
  );
  const found = `${versions === 1 ? "1 version has" : `${versions || "No"} versions have`} damaged or missing files.`;
  const advice = whole || flags.repair ? "" : " `verify --repair` fetches again what it can, and unlists the rest.";
  output.info(`Hashed ${files} files (${describeBytes(bytes)}). ${found}${advice}`, { files, bytes, versions });
  if (!whole) process.exitCode = 1;
}

export function verifyCommand(program: Command): void {
  const command = changeCommand(
    program,
    "verify",
    "hash every stored file, and name the versions that lack a whole one",
  );
  withSettings(command, ...KEEP_FLAGS, ...CODE_HOST_FLAGS, ...SOURCE_FLAGS)
    .option("--repair", "fetch again what can be, and unlist the rest until its files are back")
    .action(verify);
}
