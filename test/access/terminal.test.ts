import { describe, expect, test } from "vitest";
import { hostBlock } from "../../registry/client/client-config.ts";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { jsonLines, run, type StartOptions } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { listenOn } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";

const ORDINARY = "José 山田 می\u200cخواهم";
const ODD = `${ORDINARY}\u001b[2J\u009b31m\u202e\u200b\u2028\r\nFAKE line`;
const SHOWN = String.raw`${ORDINARY}\u001b[2J\u009b31m\u202e\u200b\u2028\r\nFAKE line`;

/** What a command shows on a pseudo-terminal. It must hold nothing that steers one. */
async function onTerminal(args: string[], options: StartOptions) {
  const command = [process.execPath, PROGRAM, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  const { stdout } = await run("script", ["--quiet", "--command", command, "/dev/null"], options);
  const text = stdout.replaceAll("\r\n", "\n");
  expect(text.replaceAll(ORDINARY, "")).not.toMatch(/[^\P{C}\n]|\u2028|^FAKE/mu);
  return text;
}

// Other systems' `script` takes other flags.
describe.skipIf(lacks("script") || process.platform !== "linux")("on a terminal", () => {
  test("user ids, tag names and reasons stay text, on their own line", async () => {
    const world = await createWarmWorld();
    const show = (...args: string[]) => onTerminal(args, { cwd: world.data, env: world.env });
    const signer = createSigner({ name: ODD });
    await world.addKey(signer.publicKey(), "acme");
    expect((await show("key", "list")).trimEnd().split("\n")).toEqual([expect.stringContaining(SHOWN)]);

    const repo = world.github.createRepo("acme/terraform-aws-net");
    repo.commit({ "main.tf": "" });
    for (const tag of ["v1.0.0", "v1.1.0", "next\u009b\u202e0.0.2v"]) repo.tag(tag);
    await world.ok("add", repo.fullName);
    await world.ok("withdraw", "acme/net/aws", "1.1.0", "--reason", "Broken\u202e\u2028FAKE");
    expect(await show("log")).toContain(String.raw`Broken\u202e\u2028FAKE`);
    const file = world.file("acme/net/aws");
    file.versions.find(({ withdrawn }) => withdrawn).withdrawn.reason = ODD;
    world.write(world.pathOf("acme/net/aws"), file);
    const status = await show("status", "acme/net/aws");
    expect(status).toContain(SHOWN);
    expect(status).toContain(String.raw`next\u009b\u202e0.0.2v`);

    const [{ versions }] = jsonLines(await show("status", "acme/net/aws", "--json"));
    expect(versions).toContainEqual(expect.objectContaining({ reason: expect.stringContaining(ODD) }));
    const piped = await world.ok("key", "list");
    expect(piped.stdout).toContain(SHOWN);
    expect(piped.lines[0].user_ids).toEqual([`${ODD} <signer@example.com>`]);
  });

  test("so do a registry's answers to doctor, and errors", async () => {
    const { url } = await listenOn(({ url: path }, response) => {
      const isListing = path.endsWith("/versions");
      response.writeHead(isListing ? 200 : 500, { "content-type": "application/json" });
      const versions = [{ version: "1.0.0", platforms: [{ os: "linux", arch: "amd64" }] }];
      response.end(JSON.stringify(isListing ? { versions, warnings: [ODD] } : { errors: [ODD], code: "internal" }));
    });
    const home = folderWith({ tofurc: hostBlock("registry.example.test", url) });
    const options = { cwd: home, env: { HOME: home, TF_CLI_CONFIG_FILE: `${home}/tofurc` } };
    const said = await onTerminal(["doctor", "registry.example.test/acme/cloud", "--platform", "linux_amd64"], options);
    expect(said).toContain(`The registry warns: ${SHOWN}`);
    expect(said).toContain(`It says: ${SHOWN}`);

    const word = ODD.replace("\r", "");
    for (const args of [
      ["status", "--data", word],
      ["log", "--limit", word],
    ])
      expect(await onTerminal(args, options)).toContain(SHOWN.replace("\\r", ""));
  });
});
