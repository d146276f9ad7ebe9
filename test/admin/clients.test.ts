import { describe, expect, test } from "vitest";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { lacks } from "../../testkit/tools.ts";
import { TOKEN_VARIABLE } from "../access/support.ts";
import { type Operated, operate } from "./harness.ts";

const [NET, CLOUD] = ["acme/net/aws", "acme/cloud"];
const repository = "terraform-provider-cloud";

function initBoth({ registry }: Operated, main: string, token?: string) {
  const options = { registryUrl: registry.url, env: { [TOKEN_VARIABLE]: token } };
  return Promise.all(CLIENTS.map((client) => createProject(client, main, options).init()));
}

describe.skipIf(lacks("tofu", "terraform"))("real clients", () => {
  test("install what is deprecated, and print the reason", async () => {
    const operated = await operate("node");
    const { admin, module, provider } = operated;
    await module(NET, "1.0.0", { "main.tf": "" });
    await provider(CLOUD, "1.0.0", providerAssets({ repository, version: "1.0.0", platforms: [THIS_PLATFORM] }));
    await admin.deprecate({ address: NET, versions: "< 2", reason: "Use acme/vpc/aws." });
    await admin.deprecate({ address: CLOUD, reason: "Use acme/sky." });

    const [tofu, terraform] = await initBoth(
      operated,
      useModule(`${HOST}/${NET}`) + requireProvider(`${HOST}/${CLOUD}`),
    );
    const told = { code: 0, output: expect.stringContaining("This provider is deprecated. Use acme/sky.") };
    expect([tofu, terraform]).toMatchObject([told, told]);
    // terraform prints no warning about a module that it has installed.
    expect(tofu.output).toContain("Versions < 2.0.0 are deprecated. Use acme/vpc/aws.");
  });

  test.each([
    ["signed", true],
    ["countersigned", false],
  ])("install a crawled, %s release before its approval only for a scanner", async (_, isSigned) => {
    const operated = await operate("node");
    const { admin, github, registry, command } = operated;
    const signer = isSigned ? createSigner() : undefined;
    if (signer) await registry.write({ "keys/a/acme/provider.asc": signer.publicKey() });
    github
      .createRepo(`acme/${repository}`)
      .release("v1.0.0", providerAssets({ repository, version: "1.0.0", platforms: [THIS_PLATFORM], signer }));
    const net = github.createRepo("acme/terraform-aws-net");
    net.commit({ "main.tf": "" });
    net.tag("v1.0.0");
    await admin.setApproval({ subject: "acme", required: true });
    for (const name of [repository, "terraform-aws-net"]) expect((await command("add", `acme/${name}`)).code).toBe(0);
    const [ofModule, ofProvider] = [useModule(`${HOST}/${NET}`), requireProvider(`${HOST}/${CLOUD}`)];

    for (const { code, output } of await initBoth(
      operated,
      ofModule + ofProvider,
      await registry.token("scanner", "approve"),
    )) {
      expect(code, output).toBe(0);
      expect(output).toContain("Not approved yet, and offered only to reviewers: 1.0.0.");
    }
    const told = { code: 1, output: expect.stringContaining("A version is listed once someone has approved it.") };
    for (const main of [ofModule, ofProvider]) expect(await initBoth(operated, main)).toMatchObject([told, told]);
    const file = `/v1/providers/${CLOUD}/1.0.0/countersigned/SHA256SUMS`;
    expect((await registry.get(file)).status).toBe(404);

    for (const address of [NET, CLOUD]) await admin.approve({ address, version: "1.0.0", reason: "Clean." });
    expect(await initBoth(operated, ofModule + ofProvider)).toMatchObject([{ code: 0 }, { code: 0 }]);
  });
});
