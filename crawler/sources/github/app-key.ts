import { Integer, Null, ObjectIdentifier, OctetString, Sequence } from "asn1js";
import { decodeBase64 } from "hono/utils/encode";
import { uint8ArrayToBase64 } from "uint8array-extras";
import type { Bytes } from "../../../registry/domain/bytes.ts";

const PEM = /-----BEGIN (RSA )?PRIVATE KEY-----([^-]+)-----END /;
/** A pasted key's line breaks may have become CRLF, spaces, or a backslash and a letter. */
const LINE_BREAKS = /\s|\\[rn]/g;
const RSA_ENCRYPTION = "1.2.840.113549.1.1.1";

/** PrivateKeyInfo, from RFC 5208. */
function pkcs8Around(pkcs1: Bytes): Bytes {
  const algorithm = new Sequence({ value: [new ObjectIdentifier({ value: RSA_ENCRYPTION }), new Null()] });
  const info = new Sequence({ value: [new Integer({ value: 0 }), algorithm, new OctetString({ valueHex: pkcs1 })] });
  return new Uint8Array(info.toBER());
}

/** GitHub issues an App's key as PKCS#1, and Web Crypto reads only PKCS#8. Throws unless the text holds one of them. */
export function asPkcs8(text: string): string {
  const [, isPkcs1, body] = PEM.exec(text) ?? [];
  if (!body) throw new Error("No private key in PEM form.");
  const key = decodeBase64(body.replace(LINE_BREAKS, ""));
  return `-----BEGIN PRIVATE KEY-----\n${uint8ArrayToBase64(isPkcs1 ? pkcs8Around(key) : key)}\n-----END PRIVATE KEY-----`;
}
