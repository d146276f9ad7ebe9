import { expect, test } from "vitest";
import { createProject, HOST, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { lacks } from "../../testkit/tools.ts";
import { TOKEN_VARIABLE } from "../access/support.ts";
import { RUNTIMES } from "../http/runtimes.ts";
import { cli } from "../publish/support.ts";
import { eventually } from "../support/world.ts";
import { operate } from "./harness.ts";

const NET = "acme/net/aws";

test.skipIf(lacks("tofu")).each(RUNTIMES)(
  "a team operates a registry on %s for a day, with only a token",
  async (runtime) => {
    const { registry, github } = await operate(runtime);
    const env = { TOFU_REGISTRY_TOKEN: await registry.token("team", "admin", ["acme"]) };
    const run = (...args: string[]) => cli([...args, "--registry", registry.url], { env });
    async function ok(...args: string[]) {
      const result = await run(...args);
      expect(result.code, result.output).toBe(0);
      return result;
    }
    const publish = (version: string, text: string) =>
      run("publish", "module", folderWith({ "main.tf": `# ${text}` }), "--address", NET, "--version", version);

    await ok("private", "add", "acme");
    const reader = (await ok("token", "create", "payments", "--scope", "read", "--namespace", "acme")).stdout.trim();
    const init = (address: string, constraint: string) =>
      createProject("tofu", useModule(`${HOST}/${address}`, constraint), {
        registryUrl: registry.url,
        env: { [TOKEN_VARIABLE]: reader },
      }).init();
    const saying = (code: number, text: string) => ({ code, output: expect.stringContaining(text) });

    const repo = github.createRepo("acme/terraform-aws-dns", { private: true });
    repo.commit({ "main.tf": "" });
    repo.tag("v3.0.0");
    await ok("add", repo.fullName);
    expect(await init("acme/dns/aws", "~> 3.0")).toMatchObject(saying(0, "acme/dns/aws 3.0.0"));

    for (const version of ["1.0.0", "1.1.0", "2.0.0"]) expect((await publish(version, version)).code).toBe(0);
    expect(await init(NET, "~> 1.0")).toMatchObject(saying(0, `${NET} 1.1.0`));
    expect((await ok("list", "--json")).lines).toMatchObject([
      { address: "acme/dns/aws" },
      { address: NET, latest: "2.0.0" },
    ]);
    await eventually(async () =>
      expect((await ok("usage", NET, "1.x", "--json")).lines[0].callers).toMatchObject([
        { caller: "token:acme:payments", versions: [{ version: "1.1.0" }] },
      ]),
    );

    await ok("deprecate", NET, "1.x", "--reason", "Move to 2");
    expect(await init(NET, "~> 1.0")).toMatchObject(saying(0, "deprecated. Move to 2"));
    await ok("withdraw", NET, "1.1.0", "--reason", "It opens a port.");
    expect(await init(NET, "1.1.0")).toMatchObject(
      saying(1, "Move to 2. Version 1.1.0 was withdrawn. It opens a port."),
    );
    await ok("reinstate", NET, "1.1.0", "--reason", "It does not.");
    expect(await init(NET, "1.1.0")).toMatchObject(saying(0, `${NET} 1.1.0`));

    const deletion = ["delete", NET, "1.1.0", "--reason", "It holds a key."];
    expect((await ok(...deletion, "--dry-run")).output).toContain("token:acme:payments");
    expect((await run(...deletion)).code).not.toBe(0);
    expect((await init(NET, "1.1.0")).code).toBe(0);
    await ok(...deletion, "--yes");
    expect(await init(NET, "1.1.0")).toMatchObject(saying(1, "was deleted. It holds a key."));
    expect(await init(NET, "~> 1.0")).toMatchObject(saying(0, `${NET} 1.0.0`));
    for (const text of ["1.1.0", "other"]) expect((await publish("1.1.0", text)).code).toBe(1);

    expect(
      (await ok("log", NET, "--limit", "4")).lines.map(({ actor, action, detail }) => `${actor} ${action} ${detail}`),
    ).toEqual([
      "token:team version-deleted It holds a key.",
      "token:team version-reinstated It does not.",
      "token:team version-withdrawn It opens a port.",
      "token:team deprecated Move to 2",
    ]);
    for (const refused of [["withdraw", "other/net/aws", "1.0.0", "--reason", "Mine."], ["status"], ["verify"]])
      expect(await run(...refused)).toMatchObject(saying(1, "is no admin of"));
    expect(await cli(["list", "--registry", registry.url], { env: { TOFU_REGISTRY_TOKEN: reader } })).toMatchObject({
      code: 1,
    });
  },
);
