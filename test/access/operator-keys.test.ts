import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { lacks } from "../../testkit/tools.ts";
import { from, openRegistry, startSite, UP } from "../mirror/support.ts";
import { ADMIN_TOKEN, startRegistry } from "../publish/support.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";

const assetsOf = (address: string, version: string, signer) =>
  providerAssets({
    repository: `terraform-provider-${address.split("/")[1]}`,
    version,
    platforms: ["linux_amd64"],
    signer,
  });
const details = ({ lines }, name: string) => lines.filter(({ step }) => step === name).map(({ msg }) => msg);

test("the operator sees what a revocation withdraws in every namespace, partition and upstream, and then does it", async () => {
  const { world, server, provider } = await startRegistry();
  const [decided, pasted, site] = [createSigner(), createSigner(), await startSite()];
  const addresses = ["acme/cloud", "acme/secret", "labs/tool", "vault/safe"];
  await world.ok("private", "add", "vault");
  world.write(".registry/private/tree/providers/a/acme/secret.json", { published: true, versions: [] });
  for (const name of ["acme", "labs", "vault"]) await world.addKey(decided.publicKey() + pasted.publicKey(), name);
  const file = join(temporaryFolder(), "revoked.asc");
  const cases = [
    ["1.0.0", decided, ["key", "revoke", decided.keyId, "--reason", "Leaked."]],
    ["2.0.0", pasted, ["key", "add", file]],
  ] as const;
  for (const [version, signer] of cases) {
    site.provider("far/away", version, { signer });
    for (const address of addresses)
      expect((await provider(address, version, assetsOf(address, version, signer))).status).toBe(201);
  }
  const mirror = await openRegistry(from(site), { data: world.data });
  for (const [version] of cases) await mirror.zip("far/away", version);
  pasted.revoke();
  writeFileSync(file, pasted.publicKey());
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  async function listed(address: string) {
    const { versions } = await (await server.get(`/v1/providers/${address}/versions`, { headers })).json();
    return versions.map(({ version }) => version);
  }

  for (const [version, , command] of cases) {
    const args = [...command, "--namespace", "acme", "--provider", "cloud"];
    const names = ["acme/cloud", "acme/secret (private)", "labs/tool", "vault/safe (private)", `${UP}/far/away`];
    const before = [world.snapshot(), (await world.ok("key", "list")).lines];
    const tried = await world.ok(...args, "--dry-run");
    expect(details(tried, "to withdraw")).toEqual(names.map((name) => `Would be withdrawn: ${name} ${version}.`));
    expect([world.snapshot(), (await world.ok("key", "list")).lines]).toEqual(before);
    expect(details(await world.ok(...args), "withdrawn")).toEqual(
      names.map((name) => `Withdrawn: ${name} ${version}.`),
    );
    for (const address of addresses) await eventually(async () => expect(await listed(address)).not.toContain(version));
    expect(await mirror.mirrored("far/away")).not.toContain(version);
  }
  expect(new Set((await world.ok("key", "list")).lines.map(({ state }) => state))).toEqual(new Set(["revoked"]));
});

test("an upload can be run again after its key is retired, and no other is taken", async () => {
  const { world, provider } = await startRegistry();
  const signer = createSigner({ createdAt: new Date("2020-01-01") });
  const backdating = { sign: (data: Uint8Array) => signer.sign(data, { at: new Date("2021-01-01") }) };
  await world.addKey(signer.publicKey(), "acme");
  const upload = async (version: string, assets = assetsOf("acme/cloud", version, backdating)) =>
    (await provider("acme/cloud", version, assets)).status;
  const first = assetsOf("acme/cloud", "1.0.0", signer);
  expect(await upload("1.0.0", first)).toBe(201);
  await world.ok("key", "retire", signer.keyId, "--namespace", "acme", "--reason", "Rotated.");
  const other = providerAssets({
    repository: "terraform-provider-cloud",
    version: "1.0.0",
    platforms: ["linux_arm64"],
    signer,
  });
  expect([await upload("1.0.0", first), await upload("1.0.0", other), await upload("1.1.0")]).toEqual([200, 409, 422]);

  rmSync(join(world.data, world.pathOf("acme/cloud")));
  expect([await upload("1.0.0", other), await upload("1.0.0", first)]).toEqual([409, 201]);
});

// Other systems' `script` takes other flags.
test.skipIf(lacks("script") || process.platform !== "linux")("on a terminal, only a yes revokes", async () => {
  const [world, signer] = [await createWarmWorld(), createSigner()];
  await world.addKey(signer.publicKey(), "acme");
  signer.revoke();
  const file = join(folderWith({ "revoked.asc": signer.publicKey() }), "revoked.asc");
  const revoke = `revoke ${signer.keyId} --reason Leaked.`;
  for (const [words, input, code, state] of [
    [`add '${file}'`, "no\n", 1, "active"],
    [revoke, "\n", 1, "active"],
    [revoke, "yes\n", 0, "revoked"],
  ] as const) {
    const command = `'${process.execPath}' '${PROGRAM}' key ${words} --namespace acme`;
    const options = { cwd: world.data, env: world.env, input };
    const asked = await run("script", ["--quiet", "--return", "--command", command, "/dev/null"], options);
    expect(asked).toMatchObject({ code, stdout: expect.stringMatching(/would be revoked.*cannot be undone/s) });
    expect((await world.ok("key", "list")).lines).toMatchObject([{ state }]);
  }
});
