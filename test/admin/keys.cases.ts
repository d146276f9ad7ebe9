import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../testkit/files.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { startSite, UP } from "../mirror/support.ts";
import { eventually } from "../support/world.ts";
import { operate, type Way } from "./harness.ts";

const base64 = (signer: Signer) => Buffer.from(signer.publicKey()).toString("base64");
const assetsOf = (address: string, signer: Signer) =>
  providerAssets({
    repository: `terraform-provider-${address.split("/")[1]}`,
    version: "1.0.0",
    platforms: ["linux_amd64"],
    signer,
  });

export function keyCases(way: Way) {
  test("a team's revocation stays in its namespaces, and the registry's admin's reaches every tree", async () => {
    const [site, signer] = [await startSite(), createSigner()];
    const { admin, as, provider, registry, command } = await operate(way, {
      TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}`,
    });
    await admin.makePrivate({ namespace: "vault" });
    const addresses = ["acme/cloud", "labs/tool", "vault/safe"];
    for (const address of addresses) {
      await admin.addKey({ namespace: address.split("/")[0], key_base64: base64(signer) });
      await eventually(async () =>
        expect((await provider(address, "1.0.0", assetsOf(address, signer))).status).toBe(201),
      );
    }
    site.provider("far/away", "1.0.0", { signer });
    const mirrored = `/v1/mirror/${UP}/far/away`;
    expect((await registry.bytes(`${mirrored}/1.0.0/linux_amd64.zip`)).length).toBeGreaterThan(0);
    const served = async () => {
      const lists = await Promise.all(addresses.map((address) => registry.versions(address, bearer(ADMIN_TOKEN))));
      return lists.map(({ length }) => length);
    };

    const team = await as("team", "admin", ["acme"]);
    const request = { namespace: "acme", key: signer.keyId, reason: "Leaked." };
    expect((await team.listKeys()).keys).toMatchObject([{ namespace: "acme", state: "active" }]);
    const refusalFor = (namespace: string) => team.revokeKey({ ...request, namespace }).catch(({ code }) => code);
    for (const namespace of ["vault", "nobody", `${UP}/far`]) expect(await refusalFor(namespace)).toBe("forbidden");
    const tried = await team.revokeKey({ ...request, dry_run: true });
    expect(await served()).toEqual([1, 1, 1]);
    const done = await team.revokeKey(request);
    for (const report of [tried, done]) {
      expect(report).toMatchObject({ withdrawn: [{ address: "acme/cloud", versions: ["1.0.0"] }], stays_active: [] });
      expect(JSON.stringify(report)).not.toMatch(/labs|vault|far\//);
    }
    await eventually(async () => expect(await served()).toEqual([0, 1, 1]));
    expect((await admin.listKeys({ namespace: `${UP}/far` })).keys).toMatchObject([{ state: "active" }]);

    const { code, lines } = await command("key", "revoke", signer.keyId, "--namespace", "labs", "--reason", "Leaked.");
    expect([code, ...lines.filter(({ step }) => step === "withdrawn").map(({ msg }) => msg)]).toEqual([
      0,
      ...["labs/tool", "vault/safe (private)", `${UP}/far/away`].map((name) => `Withdrawn: ${name} 1.0.0.`),
    ]);
    await eventually(async () => expect(await served()).toEqual([0, 0, 0]));
    expect((await registry.get(`${mirrored}/1.0.0.json`)).ok).toBe(false);
    expect((await admin.auditLog({ subject: `${UP}/far` })).events.slice(0, 2)).toMatchObject([
      { action: "version-withdrawn", subject: `${UP}/far/away` },
      { action: "key-revoked", subject: `${UP}/far`, detail: expect.stringContaining("Leaked.") },
    ]);
    expect((await admin.auditLog({ subject: "far" })).events).toEqual([]);

    // A key that only an upstream has.
    const other = createSigner();
    site.provider("other/one", "1.0.0", { signer: other });
    await registry.bytes(`/v1/mirror/${UP}/other/one/1.0.0/linux_amd64.zip`);
    expect((await admin.revokeKey({ ...request, namespace: `${UP}/other`, key: other.keyId })).withdrawn).toEqual([
      { address: `${UP}/other/one`, versions: ["1.0.0"] },
    ]);
  });

  test("keys are added, imported, retired and listed, and an alias gives a team nothing of another's", async () => {
    const [site, signer, served] = [await startSite(), createSigner(), createSigner()];
    const { admin, as, github, registry, command } = await operate(way);
    github.createRepo("acme/terraform-provider-cloud").release("v1.0.0", assetsOf("acme/cloud", signer));
    const many = Array.from({ length: 210 }, (_, at) => [`keys/m/many${at}/provider.asc`, served.publicKey()]);
    await registry.write({
      ...Object.fromEntries(many),
      "providers/a/acme/cloud.json": { versions: [] },
      "aliases.json": { owners: { old: "new" }, providers: { "acme/moved": "labs/tool" } },
    });
    const file = join(folderWith({ "key.asc": signer.publicKey() }), "key.asc");
    const stateOf = async () => (await admin.listKeys({ namespace: "acme" })).keys.map(({ state }) => state);

    expect((await command("key", "add", file, "--namespace", "acme", "--dry-run")).code).toBe(0);
    expect(await stateOf()).toEqual([]);
    const added = await command("key", "add", file, "--namespace", "acme", "--reason", "Ticket 7.");
    expect(added.lines).toContainEqual(expect.objectContaining({ msg: "Listed as signed: acme/cloud 1.0.0." }));
    expect((await admin.auditLog({ subject: "acme" })).events).toContainEqual(
      expect.objectContaining({ action: "key-added", detail: `${signer.fingerprint}. Reason: Ticket 7.` }),
    );
    expect((await command("key", "retire", signer.keyId, "--namespace", "acme", "--reason", "Rotated.")).code).toBe(0);
    expect(await stateOf()).toEqual(["retired"]);
    site.provider("far/away", "1.0.0", { signer: served });
    expect((await command("key", "import", "far/away", "--from", `${UP}=${site.url}`)).code).toBe(0);
    const { lines } = await command("key", "list", "--json");
    expect([lines.length, new Set(lines.map(({ path }) => path)).size]).toEqual([212, 212]);
    expect(lines).toContainEqual(expect.objectContaining({ namespace: "far", provider: "away", key_id: served.keyId }));
    expect(await admin.addKey({ namespace: "acme", key_base64: "AAAA" })).toMatchObject({ outcome: "refused" });
    // Had it been sent, the refusal would be for the token.
    const secret = join(folderWith({ "key.asc": signer.privateKey() }), "key.asc");
    const unsent = await registry.command(["key", "add", secret, "--namespace", "acme"], {
      TOFU_REGISTRY_ADMIN_TOKEN: "a-token-that-the-registry-does-not-know",
    });
    expect(unsent).toMatchObject({ code: 1, lines: [{ step: "public only", outcome: "failed" }] });

    const key_base64 = base64(signer);
    for (const [target, scope] of [
      ["old", { namespace: "old" }],
      ["new", { namespace: "new" }],
      ["acme", { namespace: "acme", provider: "moved" }],
    ] as const) {
      const team = await as(target, "admin", [target]);
      await expect(team.addKey({ ...scope, key_base64 })).rejects.toThrow("Through an alias");
    }
    const both = await as("both", "admin", ["old", "new"]);
    expect(await both.addKey({ namespace: "old", key_base64 })).toMatchObject({ outcome: "registered" });

    signer.revoke();
    const revoking = { namespace: "old", key_base64: base64(signer) };
    expect(await both.addKey({ ...revoking, ask_before_revoking: true })).toMatchObject({ outcome: "unconfirmed" });
    expect((await both.listKeys()).keys).toMatchObject([{ namespace: "new", state: "active" }]);
    await both.addKey(revoking);
    expect([(await both.listKeys()).keys[0].state, await stateOf()]).toEqual(["revoked", ["retired"]]);
  });
}
