import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { withTwoDashes } from "../../cli/drop-in/go-flags.ts";
import { DAY } from "../../registry/domain/time.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { createQuickWorld } from "./in-process.ts";

/** A checkout whose commands run in `src`, as the public registry's do. */
async function createCheckout() {
  const world = await createQuickWorld();
  world.write("src/go.mod", "");
  const read = (path: string) => readFileSync(join(world.data, path), "utf8");
  return {
    ...world,
    read,
    result: () => JSON.parse(read("src/out/result.json")),
    async script(line: string, ...more: string[]) {
      const result = await world.run([...line.split(" "), ...more], { cwd: join(world.data, "src") });
      expect(result.stderr).toBe("");
      for (const text of result.stdout.trim().split("\n")) {
        expect(JSON.parse(text)).toMatchObject({
          time: expect.any(String),
          level: expect.stringMatching(/^(INFO|WARN|ERROR)$/),
          msg: expect.any(String),
        });
      }
      return result;
    },
    release(address: string, versions: string[], signer: Signer) {
      const repository = `terraform-provider-${address.split("/")[1]}`;
      const repo = world.github.createRepo(`${address.split("/")[0]}/${repository}`);
      for (const version of versions) repo.release(`v${version}`, providerAssets({ repository, version, signer }));
      return repo;
    },
  };
}

test("flags are read as Go reads them", () => {
  expect(withTwoDashes(["-a", "-b", "--c", "", "-d=-e=f", "-h", "x", "-last"])).toEqual([
    "--a=-b",
    "--c=",
    "--d=-e=f",
    "--help",
    "x",
    "--last",
  ]);
});

describe("bump-versions", () => {
  const AUTHORS_LINE =
    "bump-versions -module-data ../modules -module-namespace nothing -provider-data ../providers -provider-namespace mackerelio-labs";

  test("runs an author's line without keys, and its diff is only the new version", async () => {
    const checkout = await createCheckout();
    const [address, signer] = ["mackerelio-labs/mackerel", createSigner()];
    checkout.release(address, ["1.0.0", "1.1.0"], signer);
    checkout.release("other/cloud", ["1.0.0"], signer);
    checkout.write(checkout.pathOf(address), importedProvider(address, "1.0.0"));
    checkout.watch("other/cloud");
    checkout.watch("other/vpc/aws");
    const before = checkout.snapshot();

    const result = await checkout.runBuilt(AUTHORS_LINE.split(" "), { cwd: join(checkout.data, "src") });
    expect(result.code, result.output).toBe(0);
    expect(result.lines.filter(({ level }) => level === "WARN")).toMatchObject([
      { msg: expect.stringContaining("unchecked") },
    ]);
    const [added] = checkout.file(address).versions;
    expect(added.version).toBe("1.1.0");
    expect(added).not.toHaveProperty("signer");
    const lines = `${JSON.stringify(added, null, 2).replace(/^/gm, "    ")},\n`;
    const path = checkout.pathOf(address);
    expect(checkout.snapshot()).toEqual({ ...before, [path]: before[path].replace("[\n", `[\n${lines}`) });
    expect(checkout.exists(".registry/state.db")).toBe(true);
  });

  test("finds keys and the blacklist beside the providers, and modules wherever they are", async () => {
    const checkout = await createCheckout();
    const signer = createSigner();
    const repo = checkout.release("acme/cloud", ["1.0.0", "1.1.0"], signer);
    repo.release("v1.2.0", providerAssets({ repository: repo.name, version: "1.2.0", signer: createSigner() }));
    checkout.github.createRepo("acme/terraform-aws-vpc").tag("v2.0.0");
    checkout.write("live/registry/a/acme/cloud.json", { versions: [] });
    checkout.write("live/keys/a/acme/provider.asc", signer.publicKey());
    checkout.write("live/versions_blacklist.json", {
      providers: [{ namespace: "acme", name: "cloud", version: "1.1.0" }],
    });
    checkout.write("modules/a/acme/vpc/aws.json", importedModule());

    const result = await checkout.script(
      "bump-versions --provider-data=../live/registry/ -provider-namespace ac -target-duration 10m",
    );
    expect(result.code, result.output).toBe(0);
    expect(JSON.parse(checkout.read("live/registry/a/acme/cloud.json"))).toMatchObject({
      versions: [{ version: "1.0.0", signer: signer.fingerprint }],
      versions_errors: [{ version: "1.2.0" }],
    });
    expect(checkout.file("acme/vpc/aws").versions).toMatchObject([{ version: "v2.0.0" }]);
  });

  test("refuses a wrong folder and an unknown flag", async () => {
    const checkout = await createCheckout();
    expect(await checkout.script("bump-versions")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("-provider-data"),
    });
    expect(await checkout.run(["bump-versions", "-provider", "x"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("unknown option"),
    });
    expect(checkout.exists(".registry")).toBe(false);
  });
});

describe("add-provider and add-module", () => {
  test("write the file and the result, once", async () => {
    const checkout = await createCheckout();
    checkout.release("Acme/cloud", ["1.0.0"], createSigner());
    checkout.github.createRepo("Acme/terraform-aws-big-vpc").tag("v1.0.0");
    const addProvider = () =>
      checkout.script("add-provider -repository=Acme/terraform-provider-cloud -output=./out/result.json");
    expect((await addProvider()).code).toBe(0);
    expect(checkout.result()).toEqual({
      file: "../providers/a/acme/cloud.json",
      namespace: "acme",
      name: "cloud",
      validation: "",
      exists: false,
    });
    expect(checkout.file("acme/cloud").versions).toMatchObject([{ version: "1.0.0" }]);
    expect((await addProvider()).code).toBe(1);
    expect(checkout.result()).toMatchObject({
      file: "",
      exists: true,
      validation: expect.stringContaining("already exists"),
    });

    expect(
      (await checkout.script("add-module -repository acme/terraform-aws-big-vpc -output out/result.json")).code,
    ).toBe(0);
    expect(checkout.result()).toMatchObject({
      file: "../modules/a/acme/big-vpc/aws.json",
      name: "big-vpc",
      target: "aws",
    });
    expect(checkout.file("acme/big-vpc/aws").versions).toMatchObject([{ version: "v1.0.0" }]);
  });

  test("say why a repository is not added, and leave nothing in the way of another attempt", async () => {
    const checkout = await createCheckout();
    const repo = checkout.github.createRepo("acme/terraform-provider-cloud");
    repo.release("v1.0.0", {});
    checkout.write(".registry/private/tree/providers/a/acme/inner.json", { versions: [] });
    const add = (repository: string) => checkout.script("add-provider -output out/result.json -repository", repository);
    for (const [repository, why] of [
      ["acme/terraform-provider-cloud", "1.0.0 was refused"],
      ["acme/terraform-provider-none", "no public repository"],
      ["acme/terraform-provider-inner", "reserved"],
      ["acme/terraform-aws-vpc", "add-module"],
    ]) {
      expect((await add(repository)).code).toBe(1);
      expect(checkout.result()).toMatchObject({ file: "", exists: false, validation: expect.stringContaining(why) });
    }
    expect(checkout.exists("providers/a")).toBe(false);
    repo.release("v1.0.1", providerAssets({ repository: repo.name, version: "1.0.1", signer: createSigner() }));
    expect((await add("acme/terraform-provider-cloud")).code).toBe(0);
  });
});

test("verify-gpg-key judges the key and its submitter, and stores nothing", async () => {
  const checkout = await createCheckout();
  const signer = createSigner({ email: "" });
  checkout.release("acme/cloud", ["1.0.0"], signer);
  checkout.watch("acme/cloud");
  checkout.github.addMember("acme", "ann");
  checkout.github.addMember("acme", "shy", { public: false });
  async function failures(key: string, user: string, data = "../providers") {
    checkout.write("src/tmp.key", key);
    const line = `verify-gpg-key -org Acme -provider-data ${data} -username ${user} -key-file=tmp.key -output=./out/result.json`;
    const { code, lines } = await checkout.script(line, "-provider-name", "");
    const failed = lines.filter(({ outcome }) => outcome === "failed").map(({ step }) => step);
    expect(code).toBe(failed.length > 0 ? 1 : 0);
    expect(checkout.result()).toContain(failed.length > 0 ? "cannot be registered" : "can be registered");
    return failed;
  }

  expect(await failures(signer.publicKey(), "Ann", "..")).toEqual([]);
  expect(checkout.result()).toContain("verifies acme/cloud 1.0.0");
  expect(checkout.result()).toContain("⚠️ **identity**");
  expect(await failures(signer.publicKey(), "shy")).toEqual(["membership"]);
  expect(await failures("not a key", "acme")).toEqual(["parses"]);
  const expired = createSigner({ name: "`@everyone", createdAt: new Date(Date.now() - 40 * DAY), expires: "10d" });
  expect(await failures(expired.publicKey(), "acme")).toEqual(["expiry"]);
  expect(checkout.result()).toContain("`'@everyone <signer@example.com>`");
  expect(checkout.exists("keys")).toBe(false);

  checkout.write("keys/a/acme/provider.asc", signer.publicKey());
  signer.revoke();
  expect(await failures(signer.publicKey(), "acme")).toEqual(["not revoked"]);
});

test("generate-v1 takes over the public generator's folder, and a mistyped folder removes nothing", async () => {
  const checkout = await createCheckout();
  const signer = createSigner();
  for (const address of ["acme/cloud", "bare/dns"])
    checkout.write(checkout.pathOf(address), importedProvider(address, "1.0.0"));
  checkout.write("modules/a/acme/vpc/aws.json", importedModule("v1.0.0"));
  checkout.write("elsewhere/a/acme/provider.asc", signer.publicKey());
  checkout.write("generated/v1/modules/acme/vpc/aws/versions", "{}");
  const route = (path: string) => JSON.parse(checkout.read(`generated/v1/${path}`));
  const download = (address: string) => route(`providers/${address}/1.0.0/download/linux/amd64`);

  expect((await checkout.script("generate-v1 -key-data ../elsewhere")).code).toBe(0);
  expect(route("modules/acme/vpc/aws/versions").modules[0].versions).toEqual([{ version: "1.0.0" }]);
  expect(download("acme/cloud").signing_keys.gpg_public_keys).toMatchObject([{ key_id: signer.keyId }]);
  expect(download("bare/dns")).toMatchObject({
    shasums_url: expect.stringContaining("github.com"),
    signing_keys: { gpg_public_keys: [] },
  });

  // The public registry's workflow for recent changes exports a copy of a few files.
  checkout.write("pruned/providers/a/acme/cloud.json", importedProvider("acme/cloud", "2.0.0", "1.0.0"));
  checkout.write("keys/a/acme/provider.asc", signer.publicKey());
  checkout.write("versions_blacklist.json", { providers: [{ namespace: "acme", name: "cloud", version: "2.0.0" }] });
  checkout.write("aliases.json", { providers: { "old/cloud": "acme/cloud" } });
  const recent =
    "generate-v1 --destination ../generated -module-data ../pruned/modules/ -provider-data ../pruned/providers/";
  expect((await checkout.script(recent)).code).toBe(0);
  expect(download("old/cloud").signing_keys.gpg_public_keys).toMatchObject([{ key_id: signer.keyId }]);
  expect(route("providers/acme/cloud/versions").versions).toMatchObject([{ version: "1.0.0" }]);

  const mistyped = await checkout.script("generate-v1 -provider-data ../provider -destination ../generated");
  expect(mistyped.stdout).toContain("providers are left out");
  expect(download("acme/cloud").filename).toContain("cloud_1.0.0");
});
