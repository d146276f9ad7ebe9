/** Why a release is not listed, as `code` in `versions_errors`, with the step of the gate that finds it. */
const STEP_OF = {
  "no-release": "release",
  "same-version": "release",
  "bad-link": "release",
  "no-checksums": "checksums",
  "bad-checksums": "checksums",
  "not-utf8": "checksums",
  "no-signature": "signature",
  "bad-signature": "signature",
  "unknown-signer": "signature",
  "unusable-key": "signature",
  "no-platforms": "platforms",
  incomplete: "platforms",
  "unsupported-protocol": "protocols",
  "checksum-mismatch": "archives",
  "bad-archive": "archives",
  "too-large": "limits",
} as const;

export type RefusalCode = keyof typeof STEP_OF;

/** Whether a refusal is one that every release passes through while its files are being uploaded. */
export function isStillUploading(code: string | undefined): boolean {
  return code === "no-release" || code === "no-checksums" || code === "no-signature" || code === "incomplete";
}

/** Whether registering a key can end a refusal. */
export function isKeyRefusal(code: string | undefined): boolean {
  return code === "unknown-signer" || code === "unusable-key";
}

/** A verdict on a release, in words that its author can act on. Any other error leaves the question open. */
export class Refusal extends Error {
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string) {
    super(message);
    this.code = code;
  }

  get step(): string {
    return STEP_OF[this.code];
  }
}

/** Clients ignore build metadata, so a second such version would change what the first one installs. */
export function sameVersion(listed: string): Refusal {
  return new Refusal(
    "same-version",
    `Clients cannot tell it from ${listed}, which was listed first and keeps its content. Tag a new version.`,
  );
}
