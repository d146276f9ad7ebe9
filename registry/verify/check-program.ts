import { MIB } from "../domain/limits.ts";
import { Refusal } from "../domain/refusal.ts";
import { isProviderExecutable } from "../domain/release-files.ts";
import { unfitFile, type ZipFile } from "./zip-directory.ts";

const [OWNER_READS, OWNER_RUNS] = [0o400, 0o100];

/** What release tools write beside a program, under its name. */
const DATA_FILE =
  /(\.(json|jsonl|spdx|sbom|cdx|xml|ya?ml|txt|md|html|pdf|sig|asc|gpg|pem|crt|cert|sha\d*|md5|zip|t?gz|pdb|log)|sha256sums)$/i;

/** A provider is a Go program of several megabytes. */
const SMALLEST_PROGRAM = MIB;
const USUAL_NAME = /_v\d+\.\d+\.\d+[^_]*(_x\d)?$/;

/** Why `name`, the first of the `candidates`, would not start. */
function whyNotRunnable(name: string, file: ZipFile, candidates: readonly string[], os: string): string | undefined {
  if (file.isLink) return "is a link, and clients unpack a link as text";
  if (file.size === 0) return "is empty";
  // One with the bare name may be a script that starts the other.
  const hidesProgram =
    name.includes("_") && !USUAL_NAME.test(name) && candidates.some((other) => USUAL_NAME.test(other));
  if (DATA_FILE.test(name) || (hidesProgram && file.size < SMALLEST_PROGRAM)) return "is no program";
  if (os !== "windows") return file.mode & OWNER_RUNS ? undefined : "is not executable";
  // Windows adds .exe to a name without a dot, and starts any other file as it is named.
  const programs = candidates.filter((candidate) => /\.(exe|com|bat|cmd)$/i.test(candidate));
  const starts = name.includes(".")
    ? programs.length === 0 || programs.includes(name)
    : programs.some((program) => program.slice(0, -".exe".length) === name);
  return starts ? undefined : "does not end in .exe";
}

/** Refuses a provider's zip unless a client on its platform could unpack it, and start the provider. */
export function checkProgram(
  files: ReadonlyMap<string, ZipFile>,
  zipName: string,
  { provider, os }: { provider: string; os: string },
): void {
  // Clients take the first in byte order, whatever it is.
  const candidates = [...files.keys()].filter((name) => isProviderExecutable(name, provider)).sort();
  const [name = "", next] = candidates;
  const file = files.get(name);
  if (!file) {
    throw new Refusal(
      "bad-archive",
      `${zipName} has no program named terraform-provider-${provider} or terraform-provider-${provider}_v<version> at its top level, so it would not install. Rename the binary.`,
    );
  }
  const problem = whyNotRunnable(name, file, candidates, os);
  if (problem) {
    const remedy = next
      ? "Rename or remove every file but the program that is named like it"
      : os === "windows"
        ? "Put the built .exe in its place"
        : "Zip the built program with mode 755, which a zip made on Windows does not record";
    throw unfitFile(zipName, name, `clients take for the provider's program, but it ${problem}. ${remedy}`);
  }
  for (const [other, { mode }] of os === "windows" ? [] : files) {
    if (mode & OWNER_READS) continue;
    throw unfitFile(zipName, other, "its owner may not read, so only root can install the provider. Give it mode 644");
  }
}
