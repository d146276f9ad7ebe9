import type { ProviderAddress } from "../../registry/domain/address.ts";
import { encodeText, hasUtf8Bom } from "../../registry/domain/bytes.ts";
import { checksumsAsClientsRead } from "../../registry/domain/checksums.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { keyringOf, type RegisteredKey } from "../../registry/domain/keyring.ts";
import { describeBytes, LIMITS } from "../../registry/domain/limits.ts";
import { hasUsableProtocol } from "../../registry/domain/manifest.ts";
import { readKeyFacts } from "../../registry/domain/pgp/public-keys.ts";
import { readSignature } from "../../registry/domain/pgp/signatures.ts";
import { isoDate } from "../../registry/domain/time.ts";
import { zipOf } from "../../registry/mirror/offered-release.ts";
import type { RemoteVersion } from "../../registry/net/documents.ts";
import type { RegistryClient, RemotePackage } from "../../registry/net/registry-client.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { checkArchive } from "../../registry/verify/check-archive.ts";
import { verifiedSigner } from "../../registry/verify/check-signature.ts";
import { openScratch } from "../scratch.ts";
import type { Diagnosis } from "./diagnosis.ts";

const EXEMPT_HOST = "registry.opentofu.org";

async function checkChecksums(
  diagnosis: Diagnosis,
  { remote }: RegistryClient,
  found: RemotePackage,
): Promise<Uint8Array> {
  diagnosis.step = "checksums";
  const bytes = await remote.bytes(found.checksumsUrl, LIMITS.checksumsBytes);
  const { defect, lines, strayLine } = checksumsAsClientsRead(bytes);
  const remedy = "The author must publish a corrected release.";
  if (defect) throw new Error(`SHA256SUMS ${defect}. ${remedy}`);
  const line = lines.find(({ filename }) => filename === found.filename);
  if (!line && hasUtf8Bom(bytes))
    throw new Error(`SHA256SUMS starts with a byte order mark, which hides its first line from clients. ${remedy}`);
  if (!line) throw new Error(`SHA256SUMS has no line for exactly ${found.filename}. ${remedy}`);
  if (line.sha256 !== found.shasum) {
    throw new Error(
      `SHA256SUMS and the registry disagree about ${found.filename}, so the release changed after it was listed. Ask the operator to run \`audit\`.`,
    );
  }
  if (strayLine)
    diagnosis.warn(`Line ${strayLine} of SHA256SUMS is no checksum, so clients lock only their own platform.`);
  else diagnosis.pass("SHA256SUMS agrees with the registry.");
  return bytes;
}

async function keysOf({ keys }: RemotePackage): Promise<RegisteredKey[]> {
  try {
    const facts = await Promise.all(keys.map((armor) => readKeyFacts(encodeText(armor))));
    return keyringOf(facts.flat()).keys;
  } catch (error) {
    throw new Error(
      `A key that the registry serves cannot be read, which can stop clients before they reach the right one: ${messageOf(error)}`,
    );
  }
}

async function checkSigning(
  diagnosis: Diagnosis,
  { remote }: RegistryClient,
  found: RemotePackage,
  checksums: Uint8Array,
): Promise<void> {
  diagnosis.step = "signature";
  if (!found.signatureUrl) throw new Error("The registry gives no shasums_signature_url, which clients need. Add it.");
  const signature = await readSignature(await remote.bytes(found.signatureUrl, LIMITS.signatureBytes));
  if (found.keys.length === 0) {
    const remedy = "The operator can register the author's key with `key add`, or serve with --unsigned countersign.";
    if (diagnosis.host === EXEMPT_HOST)
      return diagnosis.warn("There is no key. tofu installs it unverified, and terraform refuses it.");
    throw new Error(
      `The registry serves no key, so clients say "authentication signature from unknown issuer". ${remedy}`,
    );
  }
  if (signature?.wasArmored)
    throw new Error("SHA256SUMS.sig is ASCII-armored, and clients need it binary. Sign without --armor.");
  const keyring = { keys: await keysOf(found), unreadable: [] };
  const { key, revoked } = await verifiedSigner(checksums, signature, keyring, Date.now());
  if (revoked) throw new Error(`The key ${key.keyId} is revoked. Use a version that a current key signed.`);
  if (key.expiresAt === undefined || key.expiresAt > Date.now())
    return diagnosis.pass(`Signed with the key ${key.keyId}.`);
  const expired = `The key ${key.keyId} expired on ${isoDate(key.expiresAt)}, which tofu refuses under OPENTOFU_ENFORCE_GPG_EXPIRATION. Its owner can renew it and register it again.`;
  if (process.env.OPENTOFU_ENFORCE_GPG_EXPIRATION === "true") throw new Error(expired);
  diagnosis.warn(expired);
}

export async function checkProviderSteps(
  diagnosis: Diagnosis,
  client: RegistryClient,
  address: ProviderAddress,
  { version, platforms }: RemoteVersion,
  platform: string,
): Promise<void> {
  diagnosis.step = "package";
  if (platforms.length > 0 && !platforms.includes(platform)) {
    throw new Error(
      `${version} has no build for ${platform}, and clients do not try an older version. It has: ${platforms.join(", ")}. Pin a version that has one.`,
    );
  }
  const found = await client.providerPackage(address, version, platform);
  if (!hasUsableProtocol(found.protocols)) {
    throw new Error(
      `${version} declares plugin protocol ${found.protocols.join(", ")}, and clients speak 5 and 6. Use a newer version.`,
    );
  }
  diagnosis.pass(`${version} has a build for ${platform}.`);
  const checksums = await checkChecksums(diagnosis, client, found);
  await checkSigning(diagnosis, client, found, checksums);
  diagnosis.step = "download";
  const wanted = { provider: address.name, os: platform.replace(/_.*/, ""), sha256: found.shasum, keep: false };
  const zip = zipOf(client.remote, found);
  using scratch = openScratch();
  const { h1, size } = await checkArchive({ blobs: scratch.blobs, hasher: nodeHasher, clock: Date }, zip, wanted);
  diagnosis.pass(`The zip (${describeBytes(size)}) matches its checksum and holds the provider: ${h1}`);
}
