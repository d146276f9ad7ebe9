import { decodeBase64 } from "hono/utils/encode";
import type { Bytes } from "../bytes.ts";
import { unlessThrown } from "../errors.ts";

export const SIGNATURE_TAG = 2;

export function firstPacketTag([first = 0]: Uint8Array): number {
  return (first & 0x40) === 0 ? (first >> 2) & 0x0f : first & 0x3f;
}

/** Without a terminal's colours, and with the spaces of a web page made plain. */
export function plainText(text: string): string {
  return text.replace(/\p{Cc}\[[\d;]*[mK]/gu, "").replace(/\p{Zs}/gu, " ");
}

/** A binary OpenPGP packet starts with its top bit set. So do byte order marks and some pasted prompts. */
export function looksBinary(bytes: Uint8Array): boolean {
  const KEY_TAGS = [5, 6];
  const startsPacket = ((bytes[0] ?? 0) & 0x80) !== 0 && [SIGNATURE_TAG, ...KEY_TAGS].includes(firstPacketTag(bytes));
  return startsPacket && bytes.some((byte) => byte < 9);
}

function withoutJsonEscapes(text: string): string {
  return text
    .replace(/\\[rn]/g, "\n")
    .replace(/\\t|\\(?=\/)/g, "")
    .replace(/\\u([0-9a-f]{4})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}

function decodeBody(body: string): Bytes | undefined {
  const digits = plainText(withoutJsonEscapes(body))
    .split(/\r\n|\r|\n/)
    .filter((line) => !/^[\s>#]*[A-Za-z][\w-]*:/.test(line))
    .join("")
    .replace(/[\s>#]/g, "")
    // The optional checksum adds nothing to the signatures inside.
    .replace(/=[A-Za-z0-9+/]{4}$/, "");
  return unlessThrown(() => decodeBase64(digits));
}

/**
 * The content of every armored block with this label, however it was pasted: indented, quoted, fenced,
 * folded onto one line or copied out of JSON. A damaged block gives undefined.
 */
export function armoredBlocks(text: string, label: "PUBLIC KEY BLOCK" | "SIGNATURE"): (Bytes | undefined)[] {
  return text
    .split(`-----BEGIN PGP ${label}-----`)
    .slice(1)
    .map((rest) => {
      const end = rest.indexOf(`-----END PGP ${label}`);
      return end < 0 ? undefined : decodeBody(rest.slice(0, end));
    });
}
