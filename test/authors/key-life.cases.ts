import * as openpgp from "openpgp";
import { expect, test } from "vitest";
import { DAY } from "../../registry/domain/time.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { ACME_KEYS, createAuthorsRegistry, release, steadySigner, step, WIDGET, WIDGET_KEYS } from "./harness.ts";

const [first, second] = [steadySigner(), steadySigner()];
const CRAWL = "/providers/acme/widget/crawl";
const daysAgo = (days: number) => new Date(Date.now() - days * DAY);

async function widget(signer: Pick<Signer, "sign">, key?: string) {
  const registry = await createAuthorsRegistry();
  const repo = registry.github.createRepo(WIDGET);
  release(repo, "1.0.0", signer);
  const owner = await registry.owner();
  await owner.ok("/submissions", { repository: WIDGET });
  if (key) await owner.ok(ACME_KEYS, key);
  const versions = async () => (await registry.request("/v1/providers/acme/widget/versions")).json();
  const keyStates = async () => (await owner.get(WIDGET_KEYS)).body.keys.map(({ state }) => state);
  return { ...registry, repo, owner, versions, keyStates };
}

test("the report says which releases a key verifies, and whose next release it would block", async () => {
  const registry = await widget(first);
  const { owner, github } = registry;
  release(registry.repo, "1.1.0", first);
  release(github.createRepo("acme/terraform-provider-gadget"), "2.0.0", second);
  release(github.createRepo("acme/terraform-provider-bare"), "3.0.0");
  for (const name of ["gadget", "bare"])
    await owner.ok("/submissions", { repository: `acme/terraform-provider-${name}` });

  const before = await registry.written();
  const report = await owner.ok(ACME_KEYS, { key: first.publicKey(), dry_run: true });
  expect(await registry.written()).toEqual(before);
  expect(report.steps.map(({ name, outcome }) => `${name}: ${outcome}`)).toEqual([
    ...["parses", "public only", "not revoked", "can sign", "expiry", "strength", "identity", "releases"].map(
      (name) => `${name}: passed`,
    ),
    "next release: warning",
  ]);
  expect(report).toMatchObject({
    outcome: "checked",
    verifies: [{ address: "acme/widget", versions: ["1.1.0", "1.0.0"] }],
    blocks: [
      { address: "acme/bare", reason: "3.0.0 has no valid signature" },
      { address: "acme/gadget", reason: `2.0.0 is signed with key ${second.keyId}` },
    ],
  });
  expect((await owner.ok(`${WIDGET_KEYS}?dry_run=true`, first.publicKey())).blocks).toEqual([]);

  // What it foretold comes true, and what was listed stays.
  await owner.ok(ACME_KEYS, first.publicKey());
  release(github.site.model.findRepo("acme/terraform-provider-gadget")?.repo as typeof registry.repo, "2.1.0", second);
  await owner.ok("/providers/acme/gadget/crawl");
  expect(await registry.standings("acme/gadget")).toEqual({ "2.0.0": "countersigned", "2.1.0": "refused" });
  expect(await registry.standings()).toEqual({ "1.0.0": "signed", "1.1.0": "signed" });
});

test("a key that verifies no release needs a confirmation, and the report names the right one", async () => {
  const registry = await widget(first);
  const before = await registry.written();
  const { status, body } = await registry.owner.post(WIDGET_KEYS, second.publicKey());
  expect([status, body.outcome]).toEqual([409, "unconfirmed"]);
  expect(step(body, "releases").detail).toContain(`signed with ${first.keyId}`);
  // A good key does not carry a wrong one in with it.
  expect((await registry.owner.post(WIDGET_KEYS, first.publicKey() + second.publicKey())).status).toBe(409);
  expect(await registry.written()).toEqual(before);

  await registry.owner.ok(WIDGET_KEYS, { key: second.publicKey(), confirm: true });
  expect(await registry.standings()).toEqual({ "1.0.0": "countersigned" });
});

test("a signature that only names the key does not count as verified", async () => {
  const { owner } = await widget({ sign: () => first.sign("something else") });
  expect((await owner.post(WIDGET_KEYS, first.publicKey())).body).toMatchObject({
    outcome: "unconfirmed",
    verifies: [],
  });
});

test("rotation: a release refused for lack of the new key is listed at once, and the old key retires", async () => {
  const registry = await widget(first, first.publicKey());
  const { owner, repo } = registry;
  release(repo, "2.0.0", second);
  await owner.ok(CRAWL);
  expect(await registry.standings()).toEqual({ "1.0.0": "signed", "2.0.0": "refused" });
  expect((await owner.ok(ACME_KEYS, second.publicKey())).listed).toEqual([
    { address: "acme/widget", versions: ["2.0.0"] },
  ]);

  await owner.ok(`${ACME_KEYS}/0x${first.keyId.toLowerCase()}/retire`, { reason: "Rotated." });
  release(repo, "1.0.1", first);
  await owner.ok(CRAWL);
  expect(step(await owner.ok(ACME_KEYS, first.publicKey()), "retired").outcome).toBe("warning");
  expect(await registry.standings()).toEqual({ "1.0.0": "signed", "1.0.1": "refused", "2.0.0": "signed" });
  expect((await registry.keyStates()).sort()).toEqual(["active", "retired"]);
});

test("revocation withdraws what the key signed, with the reason, and cannot be undone by adding it again", async () => {
  const registry = await widget(first, first.publicKey());
  const { owner } = registry;
  release(registry.repo, "2.0.0", second);
  await owner.ok(WIDGET_KEYS, second.publicKey());
  const { withdrawn } = await owner.ok(`${ACME_KEYS}/${first.fingerprint}/revoke`, { reason: "A laptop\nwas stolen." });
  expect(withdrawn).toEqual([{ address: "acme/widget", versions: ["1.0.0"] }]);
  const { versions, warnings } = await registry.versions();
  expect(versions.map(({ version }) => version)).toEqual(["2.0.0"]);
  expect(warnings.join()).toContain("A laptop was stolen.");
  expect((await registry.log()).slice(0, 2)).toMatchObject([
    { action: "version-withdrawn", version: "1.0.0", actor: expect.stringContaining("olive") },
    { action: "key-revoked" },
  ]);
  for (const path of [ACME_KEYS, WIDGET_KEYS]) {
    expect(step((await owner.post(path, first.publicKey())).body, "not revoked").outcome).toBe("failed");
  }
  await owner.ok(CRAWL);
  expect(await registry.standings()).toEqual({ "1.0.0": "withdrawn", "2.0.0": "signed" });
});

test("a maintainer's revocation of the namespace's key reaches their own provider alone", async () => {
  const registry = await widget(first, first.publicKey());
  release(registry.github.createRepo("acme/terraform-provider-gadget"), "2.0.0", first);
  await registry.owner.ok("/submissions", { repository: "acme/terraform-provider-gadget" });
  registry.github.addCollaborator(registry.repo, "carol", "maintain");
  await (await registry.signIn("carol")).ok(`${WIDGET_KEYS}/${first.keyId}/revoke`, { reason: "Leaked." });
  expect([await registry.standings(), await registry.standings("acme/gadget")]).toEqual([
    { "1.0.0": "withdrawn" },
    { "2.0.0": "signed" },
  ]);
});

test("a key that gpg has revoked is taken as a revocation, which an older copy does not undo", async () => {
  const signer = createSigner();
  const older = signer.publicKey();
  const registry = await widget(signer, older);
  signer.revoke();
  expect((await registry.owner.ok(WIDGET_KEYS, signer.publicKey())).withdrawn).toHaveLength(1);
  expect((await registry.owner.post(ACME_KEYS, older)).status).toBe(422);
  expect([await registry.standings(), await registry.keyStates()]).toEqual([{ "1.0.0": "withdrawn" }, ["revoked"]]);
});

test("renewal and a new subkey update the one key file, and let the waiting release in", async () => {
  const signer = createSigner({ createdAt: daysAgo(100), expires: "50d" });
  const expired = signer.publicKey();
  const registry = await widget({ sign: (data) => signer.sign(data, { at: daysAgo(90) }) }, expired);
  const { owner, repo } = registry;
  const metrics = async () => (await (await registry.request("/metrics")).text()).match(/keys_expir\w+ \d+$/gm);
  expect([await registry.keyStates(), await metrics()]).toEqual([["expired"], ["keys_expiring 0", "keys_expired 1"]]);

  signer.setExpiry("10d");
  release(repo, "1.1.0", signer);
  await owner.ok(CRAWL);
  expect(await registry.standings()).toEqual({ "1.0.0": "signed", "1.1.0": "refused" });
  const renewal = await owner.ok(ACME_KEYS, signer.publicKey());
  expect([step(renewal, "expiry").outcome, renewal.listed[0].versions]).toEqual(["warning", ["1.1.0"]]);
  await owner.ok(ACME_KEYS, expired);
  expect([await registry.keyStates(), await metrics()]).toEqual([["expiring"], ["keys_expiring 1", "keys_expired 0"]]);
  expect((await registry.ok("status")).output).toContain(signer.fingerprint);

  signer.addSigningSubkey();
  release(repo, "1.2.0", signer);
  await owner.ok(CRAWL);
  expect((await registry.standings())["1.2.0"]).toBe("refused");
  await owner.ok(ACME_KEYS, signer.publicKey());
  expect(await registry.standings()).toEqual({ "1.0.0": "signed", "1.1.0": "signed", "1.2.0": "signed" });
  expect(Object.keys(registry.snapshot()).filter((path) => path.endsWith(".asc"))).toHaveLength(1);
});

test("a private key is refused by the API and the form, and is neither stored nor sent back", async () => {
  const registry = await widget(first);
  const secret = first.privateKey();
  const before = await registry.written();
  const answer = await registry.owner.post(ACME_KEYS, first.publicKey() + secret);
  expect([answer.status, step(answer.body, "public only").outcome]).toEqual([422, "failed"]);
  const pages = await Promise.all(
    [{ key: secret }, { file: new Blob([secret]) }, { key: secret, namespace: "nobody" }].map((fields) =>
      registry.owner.page("/submit/keys", { namespace: "acme", ...fields }),
    ),
  );
  expect(pages.map(({ status }) => status)).toEqual([422, 422, 404]);
  expect(JSON.stringify([answer.body, pages])).not.toContain(secret.split("\n")[3]);
  expect(await registry.written()).toEqual(before);
});

test("revoking one subkey withdraws only what that subkey signed", async () => {
  const signer = createSigner({ signingSubkey: true });
  const registry = await widget(signer, signer.publicKey());
  signer.addSigningSubkey();
  release(registry.repo, "2.0.0", signer);
  await registry.owner.ok(ACME_KEYS, signer.publicKey());

  const key = await openpgp.readPrivateKey({ armoredKey: signer.privateKey() });
  key.subkeys[0] = await key.subkeys[0].revoke(key.keyPacket as openpgp.SecretKeyPacket);
  const { withdrawn } = await registry.owner.ok(ACME_KEYS, key.toPublic().armor());
  expect(withdrawn).toEqual([{ address: "acme/widget", versions: ["1.0.0"] }]);
  await registry.owner.ok(ACME_KEYS, signer.publicKey());
  expect(await registry.standings()).toEqual({ "1.0.0": "withdrawn", "2.0.0": "signed" });
});

test.each([
  ["at once", "unchecked"],
  ["at once", "countersigned"],
  ["once GitHub answers again", "unchecked"],
  ["once GitHub answers again", "countersigned"],
])("revocation finds the imported versions that the key signed %s, if they were %s", async (when, before) => {
  const registry = await widget(first, first.publicKey());
  release(registry.repo, "2.0.0", second);
  await registry.owner.ok(ACME_KEYS, second.publicKey());
  const { versions, ...header } = registry.file("acme/widget");
  await registry.put(registry.pathOf("acme/widget"), {
    ...header,
    // One that was discovered before the first key is countersigned until it is checked.
    versions: versions.map(({ signer, ...rest }) => ({
      ...rest,
      discovered: daysAgo(before === "unchecked" ? -1 : 1).toISOString(),
    })),
  });
  expect(await registry.standings()).toEqual({ "1.0.0": before, "2.0.0": before });
  if (when !== "at once") registry.github.fault(({ path }) => path.includes("SHA256SUMS"), { status: 422 });
  const report = await registry.owner.ok(`${ACME_KEYS}/${first.keyId}/revoke`, { reason: "Leaked." });
  if (when !== "at once") {
    expect(step(report, "imported").detail).toContain("not checked: 2");
    expect((await registry.written()).queue).toMatchObject([{ address: "acme/widget" }]);
    expect(await registry.standings()).toEqual({ "1.0.0": "unchecked", "2.0.0": "unchecked" });
    registry.github.clearFaults();
    await registry.owner.ok(CRAWL);
  }
  const other = when === "at once" ? "unchecked" : "signed";
  expect(await registry.standings()).toEqual({ "1.0.0": "withdrawn", "2.0.0": other });
});

test("revocation finds a version that the key signed and that still counts as unsigned", async () => {
  const registry = await widget(first, first.publicKey());
  const { versions, ...header } = registry.file("acme/widget");
  // As `key add` leaves an imported version when GitHub cannot be reached.
  await registry.put(registry.pathOf("acme/widget"), { ...header, versions: [{ ...versions[0], signer: "none" }] });
  expect(await registry.standings()).toEqual({ "1.0.0": "countersigned" });
  await registry.owner.ok(`${ACME_KEYS}/${first.keyId}/revoke`, { reason: "Leaked." });
  expect(await registry.standings()).toEqual({ "1.0.0": "withdrawn" });
});

test("an update that takes the right to sign from a part of a key is refused", async () => {
  const signer = createSigner();
  const registry = await widget(signer, signer.publicKey());
  signer.addSigningSubkey();
  // As `gpg --edit-key` does with change-usage, to leave signing to the subkey.
  const key = await openpgp.readPrivateKey({ armoredKey: signer.privateKey() });
  const [user] = key.users;
  const certification = Object.assign(new openpgp.SignaturePacket(), {
    signatureType: openpgp.enums.signature.certPositive,
    publicKeyAlgorithm: key.keyPacket.algorithm,
    hashAlgorithm: openpgp.enums.hash.sha512,
    keyFlags: new Uint8Array([openpgp.enums.keyFlags.certifyKeys]),
  });
  const signed = { key: key.keyPacket, userID: user.userID };
  await certification.sign(key.keyPacket as never, signed as never, new Date(), false, openpgp.config);
  user.selfCertifications = [certification];
  const before = await registry.written();
  for (const path of [ACME_KEYS, WIDGET_KEYS]) {
    const { status, body } = await registry.owner.post(path, key.toPublic().armor());
    expect([status, body.errors]).toEqual([422, [expect.stringContaining(`${signer.keyId} may no longer sign`)]]);
  }
  expect(await registry.written()).toEqual(before);
});

test("a provider's copy of a key that lacks a subkey does not withdraw what that subkey signed", async () => {
  const signer = createSigner({ signingSubkey: true });
  const registry = await widget(signer, signer.publicKey());
  signer.addSigningSubkey();
  signer.addSigningSubkey();
  const key = await openpgp.readKey({ armoredKey: signer.publicKey() });
  key.subkeys.shift();
  await registry.owner.ok(WIDGET_KEYS, key.armor());
  expect(await registry.standings()).toEqual({ "1.0.0": "signed" });
});

test("one damaged provider file does not keep a key from the rest of its namespace", async () => {
  const registry = await widget(first);
  await registry.put(registry.pathOf("acme/broken"), "{");
  const report = await registry.owner.ok(ACME_KEYS, first.publicKey());
  expect(step(report, "listed versions")).toMatchObject({
    outcome: "warning",
    detail: expect.stringContaining("acme/broken"),
  });
  expect(await registry.standings()).toEqual({ "1.0.0": "signed" });
});
