import { lstatSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { SiteFolder } from "../../registry/storage/node/site-folder.ts";
import { createSigner, gpgVerify } from "../../testkit/gpg.ts";
import { startNginx } from "../../testkit/nginx.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { createQuickWorld } from "./in-process.ts";

const CLOUD = "providers/a/acme/cloud.json";
const VPC = "modules/a/acme/vpc/aws.json";

async function createExport() {
  const world = await createQuickWorld();
  const site = temporaryFolder();
  world.write(CLOUD, importedProvider("acme/cloud", "2.0.0-RC1", "1.1", "1.0.0+b1"));
  world.write("providers/b/bare/empty.json", { versions: [] });
  world.write(VPC, importedModule("v2.0.0+b1", "v1.2", "1.2.0", "v1"));
  world.write("modules/b/bare/dns/aws.json", importedModule("v0.1.0"));
  world.write("aliases.json", { providers: { "old/cloud": "acme/cloud" } });
  const defaults = Object.entries({ "--destination": site, "--unsigned": "as-is" });
  const attempt = (...flags: string[]) =>
    world.run(["generate", ...defaults.filter(([flag]) => !flags.includes(flag)).flat(), ...flags]);
  return {
    ...world,
    site,
    attempt,
    async generate(...flags: string[]) {
      const result = await attempt(...flags);
      expect(result.code, result.output).toBe(0);
      return result.lines.at(-1);
    },
    /** What identifies each file's last write, by path. */
    files(): Record<string, string> {
      const paths = readdirSync(site, { recursive: true })
        .map(String)
        .filter((path) => !path.includes("written.db"));
      const stats = paths.sort().map((path) => [path, lstatSync(join(site, path))] as const);
      return Object.fromEntries(
        stats.filter(([, stat]) => !stat.isDirectory()).map(([path, { ino, mtimeMs }]) => [path, `${ino} ${mtimeMs}`]),
      );
    },
    text: (path: string) => readFileSync(join(site, path), "utf8"),
  };
}

async function observed(url: string, headers?: Record<string, string>) {
  const response = await fetch(url, { headers });
  const body = await response.text();
  const type = response.headers.get("content-type")?.split(";")[0];
  return {
    status: response.status,
    get: response.headers.get("x-terraform-get"),
    ...(response.status === 200 && { type, body, cache: response.headers.get("cache-control") }),
  };
}

test.skipIf(lacks("nginx"))("nginx over the export answers as the live server does", async () => {
  const world = await createExport();
  world.write("keys/a/acme/provider.asc", createSigner().publicKey());
  world.write("modules/l/long/name/aws.json", {
    repository: `https://git.example.com/${"a/b|c".repeat(5)}/${"x".repeat(300)}`.replaceAll("|", "%7C"),
    ...importedModule("1.0.0"),
  });
  world.write("versions_blacklist.json", {
    modules: [{ namespace: "bare", name: "dns", target_system: "aws", version: "0.1" }],
  });
  const flags = ["--public-url", "https://registry.example.com"];
  await world.generate(...flags);
  const [live, nginx] = [await world.serve(["--unsigned", "as-is", ...flags]), await startNginx(world.site)];
  onTestFinished(nginx.stop);

  const exported = Object.keys(world.files())
    .filter((path) => path.startsWith("v1/"))
    .map((path) => path.replace("/index.json", ""));
  const askedByClients = ["modules/acme/vpc/aws/1.0.0/download", "providers/old/cloud/1.1.0/download/linux/amd64"];
  expect(exported).toEqual(expect.arrayContaining(askedByClients.map((path) => `v1/${path}`)));
  const respelled = [
    "modules/ACME/Vpc/aws/v1.2/download",
    "modules/acme/vpc/aws/2.0.0%2Bb1/download",
    "providers/Old/CLOUD/2.0.0-RC1/download/linux/amd64",
  ];
  for (const path of [...exported, ...respelled.map((path) => `v1/${path}`)]) {
    const answer = await observed(`${nginx.url}/${path}`);
    expect(answer, path).toEqual({ ...(await observed(`${live.url}/${path}`)), status: 200 });
  }
  for (const path of [
    "modules/bare/dns/aws/0.1.0/download",
    "providers/acme/none/versions",
    "providers/acme/cloud/1.1.0/download/plan9/arm",
    "modules/acme",
    "module-download",
  ]) {
    for (const { url } of [live, nginx]) expect((await observed(`${url}/v1/${path}`)).status, path).toBe(404);
  }
  expect((await observed(`${nginx.url}/.tofu-registry/written.db`)).status).toBe(404);

  // What Dependabot and Renovate read.
  const source = "https://github.com/acme/terraform-aws-vpc";
  for (const { url } of [live, nginx]) {
    const json = async (path: string) => (await fetch(`${url}/${path}`)).json();
    const download = await observed(`${url}/v1/modules/acme/vpc/aws/1.0.0/download`, {
      "user-agent": "dependabot-core/0.3 excon/1",
    });
    expect(download).toEqual({ status: 204, get: `git::${source}?ref=v1` });
    expect((await json("v1/providers/old/cloud/1.1.0")).source).toBe(
      "https://github.com/acme/terraform-provider-cloud",
    );
    expect((await json("v1/modules/acme/vpc/aws/versions")).modules[0].source).toBe(source);
    expect(await json("v1/modules/acme/vpc/aws")).toMatchObject({ version: "2.0.0+b1", source });
    expect((await json(".well-known/terraform.json"))["modules.v1"]).toBe("https://registry.example.com/v1/modules/");
  }
});

describe("a later run", () => {
  test("rewrites only what changed, removes what is gone, and mends what was lost", async () => {
    const world = await createExport();
    await world.generate();
    writeFileSync(join(world.site, "v1/modules/bare/notes.txt"), "mine");
    const first = world.files();
    expect(await world.generate()).toMatchObject({ written: 0, removed: 0 });
    expect(world.files()).toEqual(first);

    world.write(CLOUD, importedProvider("acme/cloud", "3.0.0", "2.0.0-RC1", "1.1"));
    rmSync(join(world.data, "modules/b"), { recursive: true });
    rmSync(join(world.site, "v1/modules/acme/vpc/aws/versions"));
    new Database(join(world.data, ".registry/index.db")).exec("UPDATE index_files SET content = '{'").close();
    await world.generate();
    const second = world.files();
    const written = Object.keys(second).filter((path) => second[path] !== first[path] && !path.includes("/3.0.0/"));
    expect(written).toEqual([
      "v1/modules/acme/vpc/aws/versions",
      ...["acme", "old"].flatMap((name) => [
        `v1/providers/${name}/cloud/index.json`,
        `v1/providers/${name}/cloud/versions`,
      ]),
    ]);
    expect(readdirSync(join(world.site, "v1/modules/bare"))).toEqual(["notes.txt"]);

    const fresh = temporaryFolder();
    await world.generate("--destination", fresh);
    const listing = (folder: string) =>
      readdirSync(folder, { recursive: true })
        .filter((path) => !path.includes("modules/bare"))
        .sort();
    expect(listing(world.site)).toEqual(listing(fresh));
  });

  test("leaves alone other namespaces, and a package whose file is broken", async () => {
    const world = await createExport();
    await world.generate();
    const before = world.files();
    rmSync(join(world.data, "modules/b"), { recursive: true });
    expect(await world.generate("--module-namespace", "ac")).toMatchObject({ removed: 0 });

    world.write("modules/b/bare/dns/aws.json", "{");
    const broken = await world.attempt("--state", temporaryFolder());
    expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining("modules/b/bare/dns/aws.json") });
    expect((await world.attempt()).stdout).toContain("Invalid files: 1");
    world.write("versions_blacklist.json", "{");
    expect(await world.attempt()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("versions_blacklist.json"),
    });
    expect(world.files()).toEqual(before);
  });
});

test("a countersigned export needs a named key, and keeps its signatures until the key changes", async () => {
  const world = await createExport();
  const countersign = (...flags: string[]) => world.attempt("--unsigned", "countersign", ...flags);
  expect(await countersign()).toMatchObject({ code: 2, stderr: expect.stringContaining("--signing-key") });
  expect(world.files()).toEqual({});

  const release = "v1/providers/acme/cloud/1.1.0";
  for (const signer of [createSigner(), createSigner({ algorithm: "rsa2048" })]) {
    world.write("secret.asc", signer.privateKey());
    expect((await countersign("--signing-key", "secret.asc")).code).toBe(0);
    const { shasums_url, shasums_signature_url, shasum } = JSON.parse(world.text(`${release}/download/linux/amd64`));
    expect(world.text(shasums_url)).toContain(shasum);
    expect(
      gpgVerify(signer.publicKey(), world.text(shasums_url), readFileSync(join(world.site, shasums_signature_url))),
    ).toBe(true);
  }
  expect((await countersign("--signing-key", "secret.asc")).lines.at(-1)).toMatchObject({ written: 0 });
  expect(world.exists(".registry/signing-key.asc")).toBe(false);
});

test("nothing private is exported", async () => {
  const world = await createExport();
  await world.ok("private", "add", "secret");
  for (const path of ["s/secret/plans", "a/acme/secret"])
    world.write(`.registry/private/tree/modules/${path}/aws.json`, importedModule("1.0.0"));
  // Someone else's package must not stand in for a private one of the same name.
  for (const path of ["s/secret/new", "a/acme/secret"])
    world.write(`modules/${path}/aws.json`, importedModule("9.0.0"));
  world.write("aliases.json", { providers: { "secret/cloud": "acme/cloud" } });
  await world.generate();
  expect(Object.keys(world.files())).toContain("v1/modules/acme/vpc/aws/versions");
  expect(Object.keys(world.files()).filter((path) => path.includes("secret"))).toEqual([]);

  for (const [destination, why] of [
    [".", "data tree"],
    [".registry/site", "state folder"],
  ]) {
    expect(await world.attempt("--destination", destination)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(why),
    });
  }
});

describe("the site's folder", () => {
  const part = (files: Record<string, string | object>) => ({
    id: "a",
    folder: "a",
    files: new Map(Object.entries(files)),
  });
  function open(root: string) {
    const site = new SiteFolder(root);
    onTestFinished(() => site[Symbol.dispose]());
    return site;
  }

  test("takes one writer at a time, and never replaces another's file", async () => {
    const root = temporaryFolder();
    const site = open(root);
    expect(() => new SiteFolder(root)).toThrow("Another export");
    await site.publish(part({ one: "1" }));
    writeFileSync(join(root, "a/two"), "mine");
    await expect(site.publish(part({ one: "1", two: "2" }))).rejects.toThrow("in the way");
    expect(readFileSync(join(root, "a/two"), "utf8")).toBe("mine");
  });

  test("lists nothing early when a run is cut short, and the next run undoes its half", async () => {
    const root = temporaryFolder();
    const site = open(root);
    await site.publish(part({ one: "1", list: "one" }));
    const failing = { identity: "x", produce: () => Promise.reject(new Error("cut short")) };
    await expect(site.publish(part({ one: "2", two: "2", three: failing, list: "all" }))).rejects.toThrow("cut short");
    expect(readFileSync(join(root, "a/list"), "utf8")).toBe("one");
    await site.publish(part({ one: "1", list: "one" }));
    await site.removeLeftovers(() => false);
    expect(readFileSync(join(root, "a/one"), "utf8")).toBe("1");
    expect(readdirSync(join(root, "a"))).toEqual(["list", "one"]);
  });

  test("stores equal files once, and changes one without the other", async () => {
    const root = temporaryFolder();
    const site = open(root);
    await site.publish(part({ one: "1", twin: "1" }));
    expect(statSync(join(root, "a/one")).nlink).toBe(2);
    await site.publish(part({ one: "2", twin: "1" }));
    expect(["one", "twin"].map((name) => readFileSync(join(root, "a", name), "utf8"))).toEqual(["2", "1"]);
  });
});
