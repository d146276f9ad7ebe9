import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn } from "../../testkit/files.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { CLOUD, cloudAssets, moduleFiles, NET } from "../promise/damage.ts";
import { eventually } from "../support/world.ts";
import { type Operated, operate, type Way } from "./harness.ts";

const SECRET = "secret/plan/aws";

/** Changes a kept file behind the registry's back. Without content it is removed. */
async function tamper({ registry }: Operated, hash: string, content?: string) {
  if (registry.worker) {
    const bucket = await registry.worker.miniflare.getR2Bucket("BUCKET");
    const { key } = (await bucket.list()).objects.find(({ key }) => key.endsWith(`blobs/${hash}`)) ?? expect.fail(hash);
    return void (await (content === undefined ? bucket.delete(key) : bucket.put(key, content)));
  }
  const path = join(registry.data, filesIn(registry.data).find((one) => one.endsWith(`/${hash}`)) ?? expect.fail(hash));
  if (content === undefined) rmSync(path);
  else writeFileSync(path, content.padEnd(readFileSync(path).length));
}

async function verify({ command }: Operated, ...flags: string[]) {
  const { code, lines } = await command("verify", ...flags);
  const errors = lines.filter(({ level }) => level === "ERROR");
  return [code, ...errors.map((line) => line.sha256 ?? `${line.package} ${line.version}`).sort()];
}

export function verifyCases(way: Way) {
  test("damage is named, and its versions are unlisted until their files are back", async () => {
    const operated = await operate(way);
    const { admin, as, module, registry, command } = operated;
    await admin.makePrivate({ namespace: "secret" });
    for (const version of ["1.0.0", "1.1.0"]) await module(NET, version, moduleFiles(version));
    await module(SECRET, "2.0.0", moduleFiles("2.0.0"));
    expect(await verify(operated)).toEqual([0]);
    await expect((await as("team", "admin", ["acme"])).verifyFiles()).rejects.toMatchObject({ code: "forbidden" });
    await expect(admin.verifyFiles({ cursor: "7 abc" })).rejects.toThrow("Start it again.");

    const archiveOf = async (address: string, version: string) => {
      const { location } = await registry.json(`/v1/modules/${address}/${version}/download`, bearer(ADMIN_TOKEN));
      return registry.bytes(location.replace(/(?<!:)\/\/[^?]*/, ""));
    };
    const [archive, secret] = [await archiveOf(NET, "1.1.0"), await archiveOf(SECRET, "2.0.0")];
    await tamper(operated, sha256(archive), "flipped");
    await tamper(operated, sha256(secret));
    const found = [1, `${NET} 1.1.0`, `${SECRET} 2.0.0`];
    expect(await verify(operated)).toEqual(found);
    expect(await verify(operated, "--repair", "--reason", "A disk failed.")).toEqual(found);
    await eventually(async () => expect(await registry.versions(NET)).toEqual(["1.0.0"]));
    expect((await admin.auditLog()).events.filter(({ action }) => action === "repair-started")).toMatchObject([
      { actor: expect.stringMatching(/^(admin|cli)/), detail: "Reason: A disk failed." },
    ]);

    await registry.keep(archive);
    await registry.admin(`/files/${sha256(secret)}`, { method: "PUT", body: secret }, "/private");
    const { code, lines } = await command("verify", "--repair", "--json");
    expect([code, lines.at(-1)]).toMatchObject([0, { versions: 0 }]);
    await eventually(async () => expect(await registry.versions(NET)).toEqual(["1.1.0", "1.0.0"]));
  });

  test("a kept file that the state never had is reported, and a repair fetches it at once", async () => {
    const operated = await operate(way);
    const { github, registry } = operated;
    const assets = cloudAssets("1.0.0");
    github.createRepo("acme/terraform-provider-cloud").release("v1.0.0", assets);
    const [filename, zip] = Object.entries(assets).find(([name]) => name.endsWith(".zip")) ?? expect.fail();
    const [os, arch] = filename.slice(0, -4).split("_").slice(-2);
    const url = `${github.env.GITHUB_SERVER_URL}/acme/terraform-provider-cloud/releases/download/v1.0.0`;
    const shasums_url = `${url}/terraform-provider-cloud_1.0.0_SHA256SUMS`;
    const shasum = sha256(zip);
    const target = { os, arch, filename, download_url: `${url}/${filename}`, shasum, kept: `sha256:${shasum}` };
    const entry = { version: "1.0.0", protocols: ["5.0"], shasums_url, shasums_signature_url: `${shasums_url}.sig` };
    await registry.write({ "providers/a/acme/cloud.json": { versions: [{ ...entry, targets: [target] }] } });

    expect(await verify(operated)).toEqual([1, `${CLOUD} 1.0.0`]);
    expect(await verify(operated, "--repair")).toEqual([0]);
    expect(sha256(await registry.bytes(`/v1/files/${shasum}/${filename}`))).toBe(shasum);
  });

  // On Node a part ends after a time, and the server would set the damaged files aside by itself.
  if (way !== "workerd") return;
  test("more than fits an invocation is verified in parts, for an operator and by the daily job", async () => {
    const operated = await operate(way);
    const { admin, module, registry } = operated;
    const bucket = await registry.worker.miniflare.getR2Bucket("BUCKET");
    for (let at = 0; at < 250; at++) await bucket.put(`blobs/${sha256(`${at}`)}`, `${at}`);
    const many = Array.from({ length: 250 }, (_, at) => [`modules/a/aaa/n${at}/aws.json`, { versions: [] }]);
    await registry.write(Object.fromEntries(many));
    for (const version of ["1.0.0", "1.1.0"]) await module(NET, version, moduleFiles(version));
    const kept = (await registry.file("modules/a/acme/net/aws.json")).versions[0].kept.replace("sha256:", "");
    const [unneeded] = Array.from({ length: 250 }, (_, at) => sha256(`${at}`)).sort();
    await tamper(operated, kept, "x".repeat((await bucket.head(`blobs/${kept}`))?.size ?? 0));
    await tamper(operated, unneeded, "flipped");

    const parts = [await admin.verifyFiles()];
    for (let cursor = parts[0].cursor; cursor; cursor = parts.at(-1)?.cursor)
      parts.push(await admin.verifyFiles({ cursor }));
    expect(parts.length).toBeGreaterThan(2);
    expect(parts.at(-1)).toMatchObject({ files: parts[0].total_files, versions: 1, whole: false });
    expect(await verify(operated)).toEqual([1, unneeded, `${NET} 1.1.0`]);
    expect(await registry.versions(NET)).toEqual(["1.1.0", "1.0.0"]);

    await registry.worker.cron();
    await eventually(async () => expect(await registry.versions(NET)).toEqual(["1.0.0"]));
    expect(await verify(operated)).toEqual([1, `${NET} 1.1.0`]);
  });
}
