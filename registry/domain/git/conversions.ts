import { concatUint8Arrays } from "uint8array-extras";
import { encodeText } from "../bytes.ts";
import { isTurnOver, type Work } from "../turns.ts";
import type { Attributes } from "./attributes.ts";

// What a checkout does to a file's content, with git's defaults on Linux and macOS.

const [LF, CR, DOLLAR, COLON, END_OF_FILE, DELETE] = [0x0a, 0x0d, 0x24, 0x3a, 0x1a, 0x7f];
const PRINTABLE_CONTROLS = [0x08, 0x09, 0x0c, 0x1b];
const ID = encodeText("$Id");
const BYTES_IN_A_STEP = 128;
const MOST_IDS = 10_000;

/** `text=auto` leaves alone what looks binary, or has a carriage return already. */
function* isPlainText(content: Uint8Array): Work<boolean> {
  if (content.includes(0) || content.includes(CR)) return false;
  let [printable, others] = [0, content.at(-1) === END_OF_FILE ? -1 : 0];
  for (let at = 0; at < content.length; at++) {
    if (at % BYTES_IN_A_STEP === 0 && isTurnOver()) yield;
    const byte = content[at] as number;
    if (byte >= 0x20 ? byte !== DELETE : PRINTABLE_CONTROLS.includes(byte)) printable++;
    else if (byte !== LF) others++;
  }
  return printable >> 7 >= others;
}

function* withCrlf(content: Uint8Array): Work<Uint8Array> {
  const result = new Uint8Array(2 * content.length);
  let length = 0;
  for (let at = 0; at < content.length; at++) {
    if (at % BYTES_IN_A_STEP === 0 && isTurnOver()) yield;
    if (content[at] === LF && content[at - 1] !== CR) result[length++] = CR;
    result[length++] = content[at] as number;
  }
  return result.subarray(0, length);
}

/** Git's releases differ on an id that is filled in already. */
function* withIdent(content: Uint8Array, id: string): Work<Uint8Array | undefined> {
  const [parts, filling] = [[] as Uint8Array[], encodeText(`: ${id} $`)];
  let copied = 0;
  for (let at = content.indexOf(DOLLAR); at >= 0; at = content.indexOf(DOLLAR, Math.max(at + 1, copied))) {
    if (isTurnOver()) yield;
    const next = ID.every((byte, offset) => content[at + offset] === byte) && content[at + ID.length];
    if (next === COLON || parts.length > 2 * MOST_IDS) return undefined;
    if (next !== DOLLAR) continue;
    parts.push(content.subarray(copied, at + ID.length), filling);
    copied = at + ID.length + 1;
  }
  return concatUint8Arrays([...parts, content.subarray(copied)]);
}

/** A blob as a clone has it, or the name of an attribute whose effect we cannot repeat. */
export function* checkedOut(blob: Uint8Array, id: string, attributes: Attributes): Work<Uint8Array | string> {
  const encoding = attributes.get("working-tree-encoding");
  if (typeof encoding === "string" && !/^(utf-?8)?$/i.test(encoding)) return "working-tree-encoding";
  const content = attributes.get("ident") === true ? yield* withIdent(blob, id) : blob;
  if (!content) return "ident";
  const text = [attributes.get("text"), attributes.get("crlf")].find(
    (state) => typeof state === "boolean" || state === "auto" || state === "input",
  );
  if (attributes.get("eol") !== "crlf" || text === false) return content;
  return text !== "auto" || (yield* isPlainText(content)) ? yield* withCrlf(content) : content;
}
