import { byteString, hasUtf8Bom, isSha256Hex, textIn } from "./bytes.ts";
import { quoted } from "./errors.ts";
import { Refusal } from "./refusal.ts";

export interface ChecksumLine {
  sha256: string;
  /** As the line spells it, with any `*` or folder: clients look the line up by this text. */
  filename: string;
  basename: string;
}

export interface Checksums {
  lines: ChecksumLine[];
  /** Why clients cannot use the file as it is. */
  defect?: string;
  /** A line that is no checksum. Clients then lock only their own platform. */
  strayLine?: number;
}

/** White space as the clients' Go sees it. JavaScript's also takes in a byte order mark. */
const FIELDS = /[^\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+/g;

const blankLine = (position: number): string =>
  `has a blank line (line ${position + 1}), which crashes tofu and terraform`;

/** A name in SHA256SUMS without its folder, or the `*` of binary mode. */
export function basenameOf(filename: string): string {
  return filename.replace(/^\*/, "").replace(/^.*[/\\]/, "");
}

/** Clients read any bytes, so the file of a version that `isListed` is judged by its lines even if it is not UTF-8. */
export function parseChecksums(bytes: Uint8Array, { isListed = false } = {}): Checksums {
  const rows = (textIn(bytes) ?? (isListed ? byteString(bytes) : undefined))?.split("\n");
  if (!rows) throw new Refusal("not-utf8", "SHA256SUMS is not valid UTF-8. Save it as UTF-8, and sign it again.");
  const checksums: Checksums = { lines: [] };
  if (hasUtf8Bom(bytes)) checksums.defect = "starts with a byte order mark, which tofu and terraform cannot read";
  if (rows.at(-1) === "") rows.pop();
  const seen = new Map<string, string>();
  const strayNames = new Map<string | undefined, number>();
  rows.forEach((row, position) => {
    const [hash = "", filename] = row.match(FIELDS) ?? [];
    if (hash === "") {
      checksums.defect ??= blankLine(position);
    } else if (filename === undefined || /\s/.test(filename) || !/^[0-9a-f]{64}$/i.test(hash)) {
      checksums.strayLine ??= position + 1;
      strayNames.set(filename, position + 1);
    } else {
      // Clients take the first line whose second word is the file's name.
      if (strayNames.has(filename)) {
        checksums.defect ??= `names ${quoted(filename)} in line ${strayNames.get(filename)}, which is no checksum`;
      }
      const line = { sha256: hash.toLowerCase(), filename, basename: basenameOf(filename) };
      const earlier = seen.get(line.basename);
      if (earlier === undefined) checksums.lines.push(line);
      else if (earlier !== line.sha256) {
        throw new Refusal(
          "bad-checksums",
          `SHA256SUMS gives two checksums for ${quoted(line.basename)}. Generate it again.`,
        );
      }
      seen.set(line.basename, line.sha256);
    }
  });
  return checksums;
}

/**
 * The lines as clients find them, for a file that another registry serves: any bytes, and the first line for each
 * name. Its only `defect` is what stops every client.
 */
export function checksumsAsClientsRead(bytes: Uint8Array): Checksums {
  const rows = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true }).decode(bytes).split("\n");
  if (rows.at(-1) === "") rows.pop();
  const checksums: Checksums = { lines: [] };
  const seen = new Set<string | undefined>();
  rows.forEach((row, position) => {
    const [hash = "", filename] = row.match(FIELDS) ?? [];
    // Clients collect the hashes to lock only as far as the first stray line.
    if (hash === "" && !checksums.strayLine) checksums.defect ??= blankLine(position);
    else if (filename === undefined || !isSha256Hex(hash)) checksums.strayLine ??= position + 1;
    else if (!seen.has(filename))
      checksums.lines.push({ sha256: hash.toLowerCase(), filename, basename: basenameOf(filename) });
    seen.add(filename);
  });
  return checksums;
}

export function formatChecksums(targets: readonly { shasum: string; filename: string }[]): string {
  return targets.map(({ shasum, filename }) => `${shasum.toLowerCase()}  ${filename}\n`).join("");
}
