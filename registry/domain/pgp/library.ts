import type { Config } from "openpgp";

export type OpenPgp = typeof import("openpgp");

// On Node, openpgp needs eckey-utils for Brainpool and secp256k1 keys and does not declare it, so package.json does.

/** Loaded on first use: a server that starts on an unchanged tree never needs it. */
export function loadOpenPgp(): Promise<OpenPgp> {
  return import("openpgp");
}

/** Accepts what tofu and terraform accept, which includes DSA keys and SHA-1 signatures. */
export function clientConfig({ config, enums }: OpenPgp): Config {
  return {
    ...config,
    minRSABits: 1024,
    rejectPublicKeyAlgorithms: new Set(),
    rejectCurves: new Set(),
    rejectMessageHashAlgorithms: new Set([enums.hash.md5, enums.hash.ripemd]),
  };
}

/** openpgp skips its time checks when given null for a date, which its types do not admit. */
export const ANY_TIME = null as unknown as Date;
