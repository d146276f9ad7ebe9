import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { THIS_PLATFORM } from "./clients.ts";
import type { Signer } from "./gpg.ts";
import { temporaryFolder } from "./processes.ts";
import { sha256 } from "./sha256.ts";

export const archiveName = (version: string, platform = THIS_PLATFORM) => `tofu_${version}_${platform}.tar.gz`;

export function engineAssets(version: string, signer: Signer | undefined, archive = Buffer.from(`tofu ${version}`)) {
  const archives = {
    [archiveName(version)]: archive,
    [archiveName(version, "plan9_arm")]: Buffer.from(`other ${version}`),
  };
  const sums = Buffer.from(
    Object.entries(archives)
      .map(([name, bytes]) => `${sha256(bytes)}  ${name}\n`)
      .join(""),
  );
  const name = `tofu_${version}_SHA256SUMS`;
  return { ...archives, [name]: sums, ...(signer && { [`${name}.gpgsig`]: Buffer.from(signer.sign(sums)) }) };
}

export function keyFlags(signer: Signer) {
  const file = join(temporaryFolder(), "key.asc");
  writeFileSync(file, signer.publicKey());
  return [
    "--engine",
    "--engine-key",
    file,
    "--engine-fingerprint",
    signer.fingerprint.toLowerCase().replace(/..../g, "$& "),
  ];
}
