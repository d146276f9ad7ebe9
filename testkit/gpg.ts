import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface SignerOptions {
  name?: string;
  email?: string;
  algorithm?: "ed25519" | "rsa2048" | "dsa2048" | "nistp256";
  /** The primary key only certifies, and a subkey signs. */
  signingSubkey?: boolean;
  /** Default: a day ago. */
  createdAt?: Date;
  /** As gpg spells it: "never", "2031-01-01", or a span from `createdAt` such as "30d". */
  expires?: string;
}

export interface SignOptions {
  armor?: boolean;
  /** Default: now. Gpg signs only while the key is valid, so an expired key needs an earlier time. */
  at?: Date;
  digest?: "SHA1" | "SHA224" | "SHA256" | "SHA384" | "SHA512" | "RIPEMD160" | "MD5";
}

export interface Signer {
  /** Of the primary key, in upper case. */
  fingerprint: string;
  keyId: string;
  publicKey(): string;
  publicKeyBinary(): Uint8Array;
  privateKey(): string;
  /** A detached signature, by the newest signing subkey if there is one. */
  sign(data: Uint8Array | string, options?: SignOptions): Uint8Array;
  /** Revokes the primary key with no reason given. Gpg signs nothing with it afterwards. */
  revoke(): void;
  /** Changes the primary key's expiry. A span counts from `at`, which defaults to now. */
  setExpiry(spec: string, options?: { at?: Date }): void;
  /** Returns the subkey's id. */
  addSigningSubkey(options?: { at?: Date; expires?: string }): string;
}

const DAY_MS = 86_400_000;
const QUIET = ["--batch", "--no-tty", "--quiet", "--trust-model", "always"];
const NO_PASSPHRASE = ["--pinentry-mode", "loopback", "--passphrase", ""];

let home: string | undefined;

/** Under /tmp because the agent's socket path must be short, which the system's temporary folder may not be. */
const newHome = () => mkdtempSync("/tmp/gpg-");

function sharedHome(): string {
  if (!home) {
    home = newHome();
    process.once("exit", cleanUpGpg);
  }
  return home;
}

function gpg(args: string[], { input, at }: { input?: Uint8Array | string; at?: Date } = {}): Buffer {
  const clock = at ? ["--faked-system-time", `${Math.floor(at.getTime() / 1000)}!`] : [];
  const common = ["--homedir", sharedHome(), ...QUIET, ...NO_PASSPHRASE, ...clock];
  return execFileSync("gpg", [...common, ...args], { input, stdio: "pipe" });
}

function generateKey(args: string[], at: Date | undefined): string {
  const status = gpg(["--status-fd", "1", "--yes", ...args], { at }).toString();
  const fingerprint = /KEY_CREATED \w ([0-9A-F]{40})/.exec(status)?.[1];
  if (!fingerprint) throw new Error(`gpg created no key:\n${status}`);
  return fingerprint;
}

export function createSigner(options: SignerOptions = {}): Signer {
  const { name = "Test Signer", email = "signer@example.com", algorithm = "ed25519", expires = "never" } = options;
  const { createdAt = new Date(Date.now() - DAY_MS), signingSubkey = false } = options;
  const usage = signingSubkey ? "cert" : "sign,cert";
  const fingerprint = generateKey(["--quick-generate-key", `${name} <${email}>`, algorithm, usage, expires], createdAt);
  let signingKey = fingerprint;

  const signer: Signer = {
    fingerprint,
    keyId: fingerprint.slice(-16),
    publicKey: () => gpg(["--armor", "--export", fingerprint]).toString(),
    publicKeyBinary: () => gpg(["--export", fingerprint]),
    privateKey: () => gpg(["--armor", "--export-secret-keys", fingerprint]).toString(),
    sign(data, { armor, at, digest } = {}) {
      const flags = [...(armor ? ["--armor"] : []), ...(digest ? ["--digest-algo", digest] : [])];
      return gpg([...flags, "--local-user", `${signingKey}!`, "--detach-sign"], { input: data, at });
    },
    revoke() {
      const certificate = readFileSync(join(sharedHome(), "openpgp-revocs.d", `${fingerprint}.rev`), "utf8");
      // Gpg puts a colon before the armor so that nobody imports it by accident.
      gpg(["--import"], { input: certificate.replace(":-----BEGIN", "-----BEGIN") });
    },
    setExpiry(spec, { at } = {}) {
      gpg(["--quick-set-expire", fingerprint, spec], { at });
    },
    addSigningSubkey({ at, expires = "never" } = {}) {
      // Without the suffix, gpg makes an encryption subkey on this curve.
      const subkeyAlgorithm = algorithm === "nistp256" ? "nistp256/ecdsa" : algorithm;
      signingKey = generateKey(["--quick-add-key", fingerprint, subkeyAlgorithm, "sign", expires], at);
      return signingKey.slice(-16);
    },
  };
  if (signingSubkey) signer.addSigningSubkey({ at: createdAt });
  return signer;
}

/** Whether gpg, knowing only `armoredKey`, finds the signature sound. The key may have expired, but not be revoked. */
export function gpgVerify(armoredKey: string, data: Uint8Array | string, signature: Uint8Array | string): boolean {
  const scratch = newHome();
  const run = (args: string[], input: Uint8Array | string) => {
    const result = spawnSync("gpg", ["--homedir", scratch, "--no-autostart", ...QUIET, ...args], { input });
    if (result.status === null) throw result.error ?? new Error(`gpg ended with ${result.signal}`);
    return result.stdout.toString();
  };
  try {
    writeFileSync(join(scratch, "signature"), signature);
    run(["--import"], armoredKey);
    const status = run(["--status-fd", "1", "--verify", join(scratch, "signature"), "-"], data);
    return /^\[GNUPG:\] VALIDSIG /m.test(status) && !/^\[GNUPG:\] (REVKEYSIG|KEYREVOKED)/m.test(status);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Stops the agent and deletes every signer's keys. */
export function cleanUpGpg(): void {
  if (!home) return;
  process.off("exit", cleanUpGpg);
  spawnSync("gpgconf", ["--homedir", home, "--kill", "gpg-agent"]);
  rmSync(home, { recursive: true, force: true });
  home = undefined;
}
