import { describe, expect, test } from "vitest";
import { DAY } from "../../registry/domain/time.ts";
import { CLIENTS, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, WIDGET } from "../crawler/harness.ts";

const daysAgo = (days: number) => new Date(Date.now() - days * DAY);
const signingAt = (signer, at: Date) => ({ sign: (data) => signer.sign(data, { at }) });

test("a release signed with another key names it, and is listed once it is registered", async () => {
  const h = await createHarness();
  const [registered, other] = [createSigner(), createSigner()];
  h.putKey(registered);
  h.provider().publish("1.0.0", { signer: other });
  await h.sweep();
  expect(await h.versionStatus("1.0.0")).toMatchObject({ state: "refused", code: "unknown-signer" });
  expect(h.file(WIDGET).versions_errors[0].message).toContain(other.keyId);
  await h.addKey(other.publicKey(), "acme", "--provider", "widget");
  await h.sweep();
  expect(await h.versionStatus("1.0.0")).toMatchObject({ state: "listed", signer: other.fingerprint });
});

test("a key that comes back with a new subkey updates the stored one, and no older copy undoes a revocation", async () => {
  const h = await createHarness();
  const signer = createSigner();
  const widget = h.provider(undefined, { signer });
  const firstCopy = signer.publicKey();
  await h.addKey(firstCopy, "acme");
  signer.addSigningSubkey();
  widget.publish("1.0.0");
  await h.sweep();
  expect(await h.listed()).toEqual([]);
  await h.addKey(signer.publicKey(), "acme");
  await h.sweep();
  expect(await h.listed()).toEqual(["1.0.0"]);
  expect(h.keyFiles()).toHaveLength(1);

  widget.publish("1.1.0");
  signer.revoke();
  await h.addKey(signer.publicKey(), "acme");
  await h.run(["key", "add", "-", "--namespace", "acme"], { input: firstCopy });
  await h.sweep();
  expect((await h.status()).keys).toMatchObject([{ state: "revoked" }]);
  expect(await h.versionStatus("1.0.0")).toMatchObject({ state: "withdrawn" });
  expect(await h.versionStatus("1.1.0")).toMatchObject({ state: "refused", code: "unusable-key" });
});

describe.skipIf(lacks("tofu", "terraform"))("judged by the clients", () => {
  test("a provider's first key leaves older versions installing, however they were signed", async () => {
    const h = await createHarness();
    const [lost, current] = [createSigner(), createSigner()];
    const widget = h.provider();
    widget.publish("1.0.0", { signer: lost });
    widget.publish("1.1.0", { signer: lost });
    widget.publish("1.2.0", { signer: current });
    await h.sweep();
    const file = h.file(WIDGET);
    // As imported from the public registry.
    delete file.versions[1].signer;
    h.write(h.pathOf(WIDGET), file);

    await h.addKey(current.publicKey(), "acme");
    await h.sweep();
    for (const version of ["1.0.0", "1.1.0"]) await h.installs(WIDGET, version);
    expect((await h.installs(WIDGET, "1.2.0")).output).toContain(current.keyId);
  });

  test("a namespace key leaves a sibling's versions installing, and its submitter is warned", async () => {
    const h = await createHarness();
    const [ours, theirs] = [createSigner(), createSigner()];
    h.provider().publish("1.0.0", { signer: ours });
    const sibling = h.provider("acme/terraform-provider-sibling", { signer: theirs });
    sibling.publish("1.0.0");
    await h.sweep();
    const { lines } = await h.addKey(ours.publicKey(), "acme");
    expect(lines.find(({ step }) => step === "next release")).toMatchObject({
      outcome: "warning",
      msg: expect.stringContaining("sibling"),
    });
    sibling.publish("1.1.0");
    await h.sweep();
    expect((await h.installs(sibling.address)).output).toContain("sibling v1.0.0");
    expect(await h.versionStatus("1.1.0", sibling.address)).toMatchObject({ code: "unknown-signer" });
  });

  test("a key that has expired since it signed can be registered for its releases", async () => {
    const h = await createHarness();
    const signer = createSigner({ createdAt: daysAgo(100), expires: "30d" });
    h.provider().publish("1.0.0", { signer: signingAt(signer, daysAgo(90)) });
    await h.addKey(signer.publicKey(), "acme");
    await h.sweep();
    expect((await h.audit()).drift).toEqual([]);
    for (const client of CLIENTS) expect((await h.installs(WIDGET, "1.0.0", client)).output).toContain(signer.keyId);
  });

  test("a release signed after its key expired waits for the renewal, and one already listed stays", async () => {
    const h = await createHarness();
    const signer = createSigner({ createdAt: daysAgo(100), expires: "30d" });
    const expiredCopy = signer.publicKey();
    signer.setExpiry("never", { at: daysAgo(80) });
    const widget = h.provider(undefined, { signer });
    h.putKey(signer);
    widget.publish("1.0.0");
    await h.sweep();

    h.write("keys/a/acme/provider.asc", expiredCopy);
    widget.publish("1.1.0");
    await h.sweep();
    expect((await h.audit()).drift).toEqual([]);
    expect((await h.versionStatus("1.1.0")).reason).toMatch(/had expired on .* Renew it/);
    expect((await h.installs(WIDGET)).output).toContain("widget v1.0.0");

    await h.addKey(signer.publicKey(), "acme");
    await h.sweep();
    expect(await h.listed()).toEqual(["1.1.0", "1.0.0"]);
    expect(h.keyFiles()).toEqual(["provider.asc"]);
  });

  test("a corrupt key file is reported, never sent, and does not make the provider unsigned", async () => {
    const h = await createHarness();
    const signer = createSigner();
    const widget = h.provider();
    h.write("keys/a/acme/a-corrupt.asc", signer.publicKey().replace(/\n\n.{40}/, "\n\nCORRUPT"));
    widget.publish("1.0.0");
    widget.publish("1.1.0", { signer });
    await h.sweep();
    expect(await h.listed()).toEqual([]);
    expect((await h.versionStatus("1.1.0")).reason).toContain("a-corrupt.asc");
    expect((await h.ok("status")).output).toContain("a-corrupt.asc");

    h.putKey(signer);
    await h.sweep();
    expect((await h.installs(WIDGET)).output).toContain(signer.keyId);
    const download = await (await h.serve()).json(
      `/v1/providers/${WIDGET}/1.1.0/download/${THIS_PLATFORM.replace("_", "/")}`,
    );
    expect(download.signing_keys.gpg_public_keys).toMatchObject([{ key_id: signer.keyId }]);
  });
});
