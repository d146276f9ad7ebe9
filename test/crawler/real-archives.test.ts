import { expect, test } from "vitest";
import { incompressibleText } from "../../testkit/archive-samples.ts";
import { startRegistry } from "../publish/support.ts";
import { createWorld } from "../support/world.ts";

// A small file that is skipped, then a large one that is read: the shape of most public modules.

const NETWORK = "acme/network/aws";
const LICENSE = { LICENSE: "Apache License\n".repeat(700) };
const README = { "README.md": `# Network\n\n${incompressibleText(56_000)}\n`, "main.tf": 'variable "cidr_block" {}\n' };

test.each([
  ["--docs", LICENSE],
  ["--keep-archives", { ".editorconfig": incompressibleText(13_500, "e"), ".gitattributes": "* text=auto\n" }],
])(
  "crawl %s ends, and the module's page has its inputs",
  async (flag, files) => {
    const world = await createWorld();
    const repo = world.github.createRepo("acme/terraform-aws-network");
    repo.commit({ ...files, ...README });
    repo.tag("v1.0.0");
    world.watch(NETWORK);
    // A timer that is left behind would keep the command running for this long.
    await world.ok("crawl", flag, "--github-timeout", "1h");
    const server = await world.serve();
    expect(await (await server.get(`/modules/${NETWORK}`)).text()).toContain("cidr_block");
  },
  60_000,
);

test("the page of an uploaded module answers", async () => {
  const { server, module } = await startRegistry();
  expect((await module(NETWORK, "1.0.0", { ...LICENSE, ...README })).status).toBe(201);
  expect(await (await server.get(`/modules/${NETWORK}`)).text()).toContain("cidr_block");
}, 60_000);
