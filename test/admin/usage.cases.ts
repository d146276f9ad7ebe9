import { expect, test } from "vitest";
import { isoDate } from "../../registry/domain/time.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { startSite, tarball, UP } from "../mirror/support.ts";
import { eventually } from "../support/world.ts";
import { type Operated, operate, type Way } from "./harness.ts";

const NET = "acme/net/aws";
const AUDIENCE = "https://registry.example.test";

const moduleAt = (address: string, version: string) => `/v1/modules/${address}/${version}/download`;
const totalsOf = ({ versions }: { versions: { version: string; downloads: number }[] }) =>
  versions.map(({ version, downloads }) => `${version} ${downloads}`);

function asker({ get }: Operated["registry"]) {
  return async (path: string, status = 200, init?: RequestInit) => {
    const response = await get(path, init);
    expect(response.status, `${path}: ${await response.text()}`).toBe(status);
    return response;
  };
}

export function usageCases(way: Way) {
  /** A server answers with what it has not saved yet. A command beside it sees that once it is saved. */
  const whenCounted = <T>(check: () => Promise<T>) => (way === "local" ? eventually(check) : check());

  test("it says who still uses 1.x, and only to the package's admins", async () => {
    const { admin, as, module, registry, github, command } = await operate(way, { TOFU_REGISTRY_PUBLIC_URL: AUDIENCE });
    await admin.makePrivate({ namespace: "secret" });
    for (const version of ["1.0.0", "1.1.0", "2.0.0"]) await module(NET, version, { "main.tf": `# ${version}` });
    await module("secret/plan/aws", "1.0.0", { "main.tf": "" });
    const project = github.createRepo("acme/billing");
    await admin.addRule({
      source: "github-actions",
      kind: "project",
      name: "acme/billing",
      scope: "read",
      targets: ["secret"],
    });
    const [job, old] = [await github.actionsToken(project, AUDIENCE), await registry.token("deploy", "read")];
    const ask = asker(registry);

    await ask(moduleAt(NET, "1.0.0"), 200, bearer(old));
    const { token: renewed } = await admin.rotateToken({ name: "deploy", overlap: 3600 });
    for (const token of [old, renewed]) await ask(moduleAt(NET, "1.1.0"), 200, bearer(token));
    await ask(moduleAt(NET, "2.0.0"), 200, bearer(await registry.token("modern", "read")));
    await ask(moduleAt(NET, "1.0.0"));
    const before = Date.now();
    for (const address of [NET, "secret/plan/aws"]) await ask(moduleAt(address, "1.0.0"), 200, bearer(job));
    await ask(moduleAt("secret/plan/aws", "1.0.0"), 404);

    const [team, ci, last] = [
      await as("team", "admin", ["acme"]),
      `actions:acme/billing#${project.id}`,
      expect.any(String),
    ];
    const usage = await whenCounted(async () => {
      const found = await team.usage({ address: "Acme/Net/aws", version: "1.x" });
      expect(found).toMatchObject({ package: NET, range: "~> 1.0", counting: true, downloads: 5, anonymous: 1 });
      return found;
    });
    expect(usage.versions).toEqual([
      { version: "1.1.0", downloads: 2, anonymous: 0, last },
      { version: "1.0.0", downloads: 3, anonymous: 1, last },
    ]);
    expect(usage.callers.map((one) => [one.caller, one.downloads, totalsOf(one)])).toEqual([
      [ci, 1, ["1.0.0 1"]],
      ["token:deploy", 3, ["1.1.0 2", "1.0.0 1"]],
    ]);
    expect(Date.parse(usage.callers[0].last)).toBeGreaterThanOrEqual(before);
    expect(usage.days).toEqual([{ day: isoDate(before), downloads: 5, versions: { "1.1.0": 2, "1.0.0": 3 } }]);
    expect((await command("usage", NET, ">= 2", "--days", "7", "--json")).lines).toMatchObject([
      { downloads: 1, callers: [{ caller: "token:modern" }] },
    ]);
    await whenCounted(async () =>
      expect(await admin.usage({ address: "secret/plan/aws" })).toMatchObject({
        downloads: 1,
        callers: [{ caller: ci }],
      }),
    );

    const refusalOf = (asking: Promise<unknown>) => asking.catch((error) => [error.code, error.message]);
    const hidden = await refusalOf(team.usage({ address: "secret/plan/aws" }));
    expect(hidden).toEqual(["forbidden", expect.stringContaining("is no admin of secret")]);
    expect(await refusalOf(team.usage({ address: "secret/none/aws" }))).toEqual(hidden);
    await expect((await as("scanner", "approve")).usage({ address: NET })).rejects.toMatchObject({ code: "forbidden" });
    await expect(team.usage({ address: "acme/typo/aws" })).rejects.toMatchObject({ code: "not-found" });
    await expect(team.usage({ address: NET, version: "old" })).rejects.toThrow("neither a version nor a constraint");
  });

  test("each download answer counts once, from whichever cache or route, and nothing else does", async () => {
    const site = await startSite();
    site.provider("far/tool", "3.0.0");
    site.module("far/away/aws", "4.0.0", "/away.tgz");
    site.files.set("/away.tgz", await tarball({ "main.tf": "" }));
    const { admin, registry } = await operate(way, { TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}` });
    await registry.write({
      "providers/a/acme/cloud.json": importedProvider("acme/cloud", "1.0.0"),
      "modules/a/acme/net/aws.json": importedModule("v1.0"),
      "aliases.json": { providers: { "old/cloud": "acme/cloud" } },
    });
    const ask = asker(registry);
    const [own, linux] = [`/v1/mirror/${new URL(registry.url).host}`, "download/linux/amd64"];

    const answers = [];
    for (let count = 0; count < 4; count++) answers.push(await ask(moduleAt(NET, "1.0.0")));
    expect(answers.flatMap(({ headers }) => [...headers.keys()].filter((name) => name.startsWith("x-own")))).toEqual(
      [],
    );
    await ask(moduleAt(NET, "1.0.0"), 304, { headers: { "if-none-match": answers[0].headers.get("etag") } });
    await ask(`${moduleAt("ACME/net/aws", "v1.0")}?a=b`);
    await ask(moduleAt(NET, "1.0.0"), 204, { headers: { "user-agent": "Dependabot/1" } });
    for (const address of ["acme/cloud", "old/cloud", "old/cloud"])
      await ask(`/v1/providers/${address}/1.0.0/${linux}`);
    await ask(`${own}/acme/cloud/1.0.0.json`);
    for (let count = 0; count < 2; count++) {
      await ask(`/v1/mirror/${UP}/far/tool/3.0.0.json`);
      await ask(`/v1/mirror/${UP}/providers/far/tool/v3.0/${linux}`);
      await ask(`/v1/providers/far/tool/3.0.0/${linux}`);
      await ask(`/v1/mirror/${UP}/modules/far/away/aws/4.0.0/download`);
    }

    await ask(moduleAt(NET, "1.0.0"), 200, { method: "HEAD" });
    await ask(`${own}/acme/cloud/9.0.0.json`, 200, { headers: { "x-terraform-version": "1.9.0" } });
    for (const path of [`/v1/modules/${NET}/versions`, `/v1/modules/${NET}/1.0.0`, `${own}/acme/cloud/index.json`])
      await ask(path);
    for (const file of ["index.json", "3.0.0/linux_amd64.zip"]) await ask(`/v1/mirror/${UP}/far/tool/${file}`);
    for (const path of [
      moduleAt(NET, "9.0.0"),
      "/v1/providers/acme/cloud/1.0.0/download/plan9/amd64",
      `/v1/mirror/${UP}/far/tool/9.0.0.json`,
      `/v1/mirror/${UP}/modules/far/away/aws/9.0.0/download`,
    ])
      await ask(path, 404);
    await ask(moduleAt("far/away/aws", "4.0.0"));

    const counted = async (address: string) => {
      const usage = await admin.usage({ address });
      return [usage.package, ...totalsOf(usage)];
    };
    await whenCounted(async () => expect(await counted("far/away/aws")).toEqual([`${UP}/far/away/aws`, "4.0.0 3"]));
    expect(await counted(`${UP}/far/tool`)).toEqual([`${UP}/far/tool`, "3.0.0 6"]);
    expect(await counted(NET)).toEqual([NET, "1.0.0 7"]);
    for (const address of ["acme/cloud", "old/cloud"])
      expect(await counted(address)).toEqual(["acme/cloud", "1.0.0 4"]);
  });
}
