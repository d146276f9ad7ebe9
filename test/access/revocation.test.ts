import { describe, expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { createAuthorsRegistry, type Registry, release } from "../authors/harness.ts";

const shared = createSigner();
const [ACME, WIDGET] = ["/namespaces/acme/keys", "/providers/acme/widget/keys"];
const REASON = { reason: "Leaked." };
const PROVIDERS = ["acme/widget", "acme/gadget", "labs/tool", "rival/clone"];
const repositoryOf = (address: string) => address.replace("/", "/terraform-provider-");
const addresses = ({ withdrawn }) => withdrawn.map(({ address }) => address).sort();
const states = (registry: Registry) =>
  Promise.all(PROVIDERS.map(async (address) => (await registry.standings(address))["1.0.0"]));

/** One key signs for four providers. Olive owns acme and labs, and Carol maintains acme/widget. */
async function withSharedKey(signer = shared) {
  const registry = await createAuthorsRegistry();
  const owner = await registry.owner();
  const repositories = PROVIDERS.map((address) => registry.github.createRepo(repositoryOf(address)));
  registry.github.addMember("labs", "olive", { role: "admin" });
  registry.github.addCollaborator(repositories[0], "carol", "maintain");
  for (const name of ["acme", "labs", "rival"]) await registry.put(`keys/${name[0]}/${name}/k.asc`, signer.publicKey());
  for (const [at, address] of PROVIDERS.entries()) {
    release(repositories[at], "1.0.0", signer);
    await registry.put(registry.pathOf(address), { versions: [] });
    await owner.ok(`/providers/${address}/crawl`);
  }
  expect(await states(registry)).toEqual(["signed", "signed", "signed", "signed"]);
  return { ...registry, owner, widget: repositories[0] };
}

describe("an author's revocation", () => {
  test("reaches all that they own, names the rest, and can be tried first", async () => {
    const registry = await withSharedKey();
    const [before, path] = [await registry.written(), `${WIDGET}/${shared.keyId}/revoke`];
    const expected = { withdrawn: ["acme/gadget", "acme/widget", "labs/tool"], stays: ["rival/clone", "rival/*"] };
    for (const [query, body] of [
      ["?dry_run=true", REASON],
      ["", { ...REASON, dry_run: true }],
      ["", REASON],
    ] as const) {
      expect(await registry.written()).toEqual(before);
      const answer = await registry.owner.ok(path + query, body);
      expect({ withdrawn: addresses(answer), stays: answer.stays_active }).toEqual(expected);
    }
    expect(await states(registry)).toEqual(["withdrawn", "withdrawn", "withdrawn", "signed"]);
  });

  test("by a maintainer asks first on the page, and every listing then says where it holds", async () => {
    const registry = await withSharedKey();
    const [carol, before] = [await registry.signIn("carol"), await registry.written()];
    const fields = { namespace: "acme", provider: "widget", key: shared.keyId, status: "revoked", ...REASON };
    const { html } = await carol.page("/submit/keys/decision", fields);
    expect(html).toMatch(/Would be withdrawn: acme\/widget 1\.0\.0.*Revoke for good/s);
    expect(html).toContain("It stays active for acme/gadget, acme/*, labs/tool");
    expect(await registry.written()).toEqual(before);
    const done = await carol.page("/submit/keys/decision", { ...fields, intent: "confirm" });
    expect(await states(registry)).toEqual(["withdrawn", "signed", "signed", "signed"]);

    expect(done.html).toContain("for acme/widget, but active for the rest of acme");
    const forWidget = { state: "revoked", provider: "widget", elsewhere: "active" };
    const forAll = { state: "active", exceptions: [{ provider: "widget", state: "revoked", ...REASON }] };
    expect((await carol.get(WIDGET)).body.keys).toMatchObject([forWidget]);
    expect((await carol.get(ACME)).body.keys).toMatchObject([forAll]);
    expect((await registry.ok("key", "list", "--namespace", "acme")).lines).toMatchObject([forAll]);
    expect((await carol.page("/namespaces/acme")).html).toContain("All of acme, but revoked for acme/widget");
    expect((await carol.page("/providers/acme/widget/status")).html).not.toContain("All of acme");

    const widened = await registry.owner.ok(`${WIDGET}/${shared.keyId}/revoke`, REASON);
    expect(addresses(widened)).toEqual(["acme/gadget", "labs/tool"]);
  });

  test("that is pasted waits for a yes on the page, and has a dry run in the API", async () => {
    const signer = createSigner();
    const registry = await withSharedKey(signer);
    signer.revoke();
    const [before, fields] = [await registry.written(), { namespace: "acme", key: signer.publicKey() }];
    const tried = await registry.owner.ok(`${ACME}?dry_run=true`, fields.key);
    expect(addresses(tried)).toEqual(["acme/gadget", "acme/widget", "labs/tool"]);
    const { html } = await registry.owner.page("/submit/keys", fields);
    expect(html).toMatch(/Nothing is revoked yet.*Would be withdrawn: labs\/tool 1\.0\.0.*Revoke for good/s);
    expect(await registry.written()).toEqual(before);
    await registry.owner.page("/submit/keys", { ...fields, intent: "confirm" });
    expect(await states(registry)).toEqual(["withdrawn", "withdrawn", "withdrawn", "signed"]);
  });

  test("tells them of no private name", async () => {
    const registry = await withSharedKey();
    await registry.ok("private", "add", "rival", "--move");
    release(registry.github.createRepo("acme/terraform-provider-secret", { private: true }), "1.0.0", shared);
    await registry.ok("add", "acme/terraform-provider-secret");
    await registry.ok("key", "retire", shared.keyId, "--namespace", "acme", "--provider", "secret", "--reason", "Old.");
    registry.advance(60_000);
    await registry.put("namespaces/a/acme.json", registry.snapshot()["namespaces/a/acme.json"]);
    const carol = await registry.signIn("carol");
    const told = [
      await carol.ok(`${WIDGET}/${shared.keyId}/revoke`, REASON),
      (await carol.get(ACME)).body,
      (await carol.page("/namespaces/acme")).html,
      await registry.owner.ok(`${ACME}/${shared.keyId}/revoke`, REASON),
      (await registry.log()).filter(({ action }) => action === "version-withdrawn"),
    ];
    expect(JSON.stringify(told)).not.toMatch(/secret|rival/);
    expect((await registry.ok("log", "acme/secret")).lines[0]).toMatchObject({ action: "version-withdrawn" });
  });
});

test("a retirement lets in what GitHub had before it, and nothing that is uploaded later", async () => {
  const old = createSigner({ createdAt: new Date("2020-01-01") });
  const registry = await withSharedKey(old);
  const backdating = { sign: (data: Uint8Array) => old.sign(data, { at: new Date("2021-01-01") }) };
  const { versions, ...header } = registry.file("acme/widget");
  const imported = versions.map(({ signer, ...entry }) => entry);
  await registry.put(registry.pathOf("acme/widget"), { ...header, versions: imported });
  release(registry.widget, "1.1.0", old);
  const unsigned = release(registry.widget, "1.2.0", old);
  await registry.owner.ok(`${ACME}/${old.keyId}/retire`, { reason: "Rotated." });
  release(registry.widget, "1.3.0", backdating);
  const sums = unsigned.assets.find(({ name }) => name.endsWith("SHA256SUMS"));
  unsigned.upload(`${sums.name}.sig`, backdating.sign(sums.content));
  await registry.owner.ok("/providers/acme/widget/crawl");
  await registry.ok("audit", "acme/widget");
  await registry.put(registry.pathOf("acme/widget"), registry.file("acme/widget"));
  const standings = { "1.0.0": "signed", "1.1.0": "signed", "1.2.0": "refused", "1.3.0": "refused" };
  expect(await registry.standings()).toEqual(standings);
});
