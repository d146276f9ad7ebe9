import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createSigner, gpgVerify } from "../../testkit/gpg.ts";
import { importedVersion } from "../../testkit/trees.ts";
import { type Registry, RUNTIMES, refusal, registryForTest, startRegistry } from "./runtimes.ts";

const [author, colleague, lost, revoked, retired, disowned, registryKey] = Array.from({ length: 7 }, () =>
  createSigner(),
);
revoked.revoke();
const decision = ({ fingerprint }, status: string) => ({ fingerprint, status, reason: "The laptop was stolen." });
const provider = (...entries: object[]) => ({
  versions: entries.map((entry, position) => ({ ...importedVersion("any/name", `${position + 1}.0.0`), ...entry })),
});

const TREE = {
  "keys/a/acme/author.asc": author.publicKey(),
  "keys/a/acme/colleague.asc": colleague.publicKey(),
  "keys/r/rotated/revoked.asc": revoked.publicKey(),
  "keys/r/rotated/retired.asc": retired.publicKey(),
  "keys/r/rotated/disowned.asc": disowned.publicKey(),
  "keys/s/scoped/one/author.asc": author.publicKey(),
  "keys/g/garbled/author.asc": "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nnonsense",
  "namespaces/r/rotated.json": { keys: [decision(retired, "retired"), decision(disowned, "revoked")] },
  "providers/a/acme/tool.json": provider(
    { signer: author.fingerprint },
    { signer: lost.fingerprint },
    { signer: "none" },
    {},
    { signer: author.fingerprint, withdrawn: { reason: "It corrupts state." } },
  ),
  "providers/r/rotated/tool.json": provider(
    ...[revoked, retired, disowned].map((key) => ({ signer: key.fingerprint })),
    {},
  ),
  "providers/s/scoped/one.json": provider({}),
  "providers/s/scoped/two.json": provider({}),
  "providers/g/garbled/tool.json": provider({}),
  "providers/d/deleted/tool.json": provider({ signer: author.fingerprint }, {}),
  "providers/k/keyless/tool.json": {
    ...provider({}, { signer: "none", needs_countersignature: true }),
    versions_errors: [{ version: "3.0.0", message: "No SHA256SUMS." }],
  },
};

/** What clients get: the keys of a served version, "unsigned" for what the policy says, or why it is withheld. */
const TABLE = [
  ["a signed version", "acme/tool/1.0.0", [author]],
  ["one whose key has gone missing", "acme/tool/2.0.0", /missing/],
  ["one from before the first key", "acme/tool/3.0.0", "unsigned"],
  ["an unchecked version", "acme/tool/4.0.0", [author, colleague]],
  ["a withdrawn version", "acme/tool/5.0.0", /corrupts state/],
  ["one whose key its author revoked", "rotated/tool/1.0.0", /revoked/],
  ["one whose key is retired", "rotated/tool/2.0.0", [retired]],
  ["one whose key the registry revoked", "rotated/tool/3.0.0", /laptop was stolen/],
  ["an unchecked version beside revoked keys", "rotated/tool/4.0.0", [retired]],
  ["an unchecked version with a key of its provider", "scoped/one/1.0.0", [author]],
  ["an unchecked version beside another provider's key", "scoped/two/1.0.0", "unsigned"],
  ["an unchecked version whose only key is unreadable", "garbled/tool/1.0.0", /unreadable/],
  ["an unchecked version after the key file was deleted", "deleted/tool/2.0.0", /missing/],
  ["an unchecked version with no key", "keyless/tool/1.0.0", "unsigned"],
  ["a refused version", "keyless/tool/3.0.0", /not available/],
] as const;

const downloadPath = (release: string) => `/v1/providers/${release}/download/linux/amd64`;

async function countersigned(registry: Registry, release: string) {
  const download = await registry.json(downloadPath(release));
  const [sums, signature] = await Promise.all(
    [download.shasums_url, download.shasums_signature_url].map(registry.bytes),
  );
  return { sums, signature, keys: download.signing_keys.gpg_public_keys };
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  describe.each(["countersign", "as-is", "hide"])("with --unsigned %s", (policy) => {
    let registry: Registry;
    beforeAll(async () => {
      const variables = { TOFU_REGISTRY_UNSIGNED: policy, TOFU_REGISTRY_SIGNING_KEY: registryKey.privateKey() };
      registry = await startRegistry(runtime, variables);
      await registry.write(TREE);
    });
    afterAll(() => registry.stop());

    test.each(TABLE)("%s", async (_, release, standing) => {
      const unsigned = { countersign: [registryKey], "as-is": [], hide: /signed versions only/ }[policy];
      const expected = standing === "unsigned" ? unsigned : standing;
      const [namespace, name, version] = release.split("/");
      const isListed = (await registry.versions(`${namespace}/${name}`)).includes(version);
      expect(isListed).toBe(Array.isArray(expected));
      if (!isListed) return expect(await refusal(registry.get(downloadPath(release)), 404)).toMatch(expected);
      const { signing_keys, shasums_url } = await registry.json(downloadPath(release));
      expect(signing_keys.gpg_public_keys.map(({ key_id }) => key_id)).toEqual(expected.map(({ keyId }) => keyId));
      expect(shasums_url.startsWith("https://github.com/")).toBe(expected[0] !== registryKey);
    });

    test("a release that clients cannot verify is listed only with a countersignature", async () => {
      expect((await registry.versions("keyless/tool")).includes("2.0.0")).toBe(policy === "countersign");
    });

    test("users are warned of what is countersigned or withdrawn", async () => {
      const warnings = (await registry.json("/v1/providers/acme/tool/versions")).warnings.join("\n");
      expect(warnings).toContain("Version 5.0.0 was withdrawn. It corrupts state.");
      expect(/version 3\.0\.0: the checksums are attested by this registry/.test(warnings)).toBe(
        policy === "countersign",
      );
    });

    test("the registry never signs for a version that has a key, or that it withholds", async () => {
      for (const version of ["1.0.0", "2.0.0", "4.0.0", "5.0.0", ...(policy === "countersign" ? [] : ["3.0.0"])])
        await refusal(registry.get(`/v1/providers/acme/tool/${version}/countersigned/SHA256SUMS.sig`), 404);
    });

    if (policy === "countersign")
      test("gpg accepts the countersignature, over every platform's checksum", async () => {
        const { sums, signature, keys } = await countersigned(registry, "keyless/tool/1.0.0");
        const lines = importedVersion("any/name", "1.0.0").targets.map(
          ({ shasum, filename }) => `${shasum}  ${filename}`,
        );
        expect(Buffer.from(sums).toString().trimEnd().split("\n").sort()).toEqual(lines.sort());
        expect(keys[0].ascii_armor).not.toContain("PRIVATE");
        expect(gpgVerify(keys[0].ascii_armor, sums, signature)).toBe(true);
        expect(gpgVerify(keys[0].ascii_armor, `${Buffer.from(sums)}\n`, signature)).toBe(false);
      });

    test("a key takes effect when it is added, and its versions are withheld when it is removed", async () => {
      await registry.write({ "keys/d/deleted/author.asc": author.publicKey() });
      expect((await registry.versions("deleted/tool")).sort()).toEqual(["1.0.0", "2.0.0"]);
      await registry.write({ "keys/d/deleted/author.asc": undefined });
      expect(await registry.versions("deleted/tool")).toEqual([]);
    });
  });

  test("with no key given, the registry makes one and keeps it", async () => {
    const registry = await registryForTest(runtime);
    await registry.write({ "providers/k/keyless/tool.json": provider({}, {}) });
    const first = await countersigned(registry, "keyless/tool/1.0.0");
    await registry.worker?.control({ restart: true });
    const second = await countersigned(registry, "keyless/tool/2.0.0");
    expect(gpgVerify(first.keys[0].ascii_armor, second.sums, second.signature)).toBe(true);
  });
});
