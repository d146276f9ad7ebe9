import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { runGit } from "./run-git.ts";

// What a code host has the git program make.

const packet = (line: string) => `${(Buffer.byteLength(line) + 5).toString(16).padStart(4, "0")}${line}\n`;
export const packets = (lines: string[]): string => `${lines.map(packet).join("")}0000`;

const UPLOAD_PACK = ["-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc"];

/** What stands before the refs in the answer to `info/refs`. */
export const SERVICE_HEADER = packets(["# service=git-upload-pack"]);

export function advertiseRefs(directory: string, protocol: string | undefined): Promise<Buffer> {
  return runGit([...UPLOAD_PACK, "--advertise-refs", directory], { protocol });
}

export function uploadPack(directory: string, input: Buffer, protocol: string | undefined): Promise<Buffer> {
  return runGit([...UPLOAD_PACK, directory], { input, protocol });
}

/** A tar.gz with one top folder. */
export async function archiveOf(directory: string, commit: string, folder: string): Promise<Buffer> {
  const tar = await runGit(["--git-dir", directory, "archive", "--format=tar", `--prefix=${folder}/`, commit]);
  return promisify(gzip)(tar, { level: 1, chunkSize: 1 << 20 });
}
