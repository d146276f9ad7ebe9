import { expect, test } from "vitest";
import { importedModule, importedVersion } from "../../testkit/trees.ts";
import { createWorld } from "../support/world.ts";

const repeated = (entry: string, times: number) => `[${`${entry},`.repeat(times - 1)}${entry}]`;
const release = JSON.stringify(importedVersion("acme/cloud", "1.0.0")).slice(0, -1);

// Each is within the limit on a file's size. Reporting all its flaws would take more memory than the server is given.
test.each([
  ["providers/a/acme/cloud.json", () => `{"versions":${repeated("{}", 100_000)}}`, "over 10,000 flaws"],
  ["providers/a/acme/cloud.json", () => `{"versions":[${release},"targets":${repeated("{}", 400_000)}}]}`, "at most"],
  ["namespaces/a/acme.json", () => `{"keys":${repeated("{}", 400_000)}}`, "at most"],
  ["versions_blacklist.json", () => `{"modules":${repeated("{}", 400_000)}}`, "over 10,000 flaws"],
  ["versions_blacklist.json", () => `{"modules":${repeated("{}", 3_000_000)}}`, "over 2,000,000 values"],
  ["versions_blacklist.json", () => `[${"0 ".repeat(2_000_000)}]`, "at line 1, column 4"],
])("%s with a great many flaws is reported, and the rest is served (%#)", async (path, content, reason) => {
  const world = await createWorld({ validate: false, env: { NODE_OPTIONS: "--max-old-space-size=100" } });
  world.write(path, content());
  world.write(world.pathOf("good/vpc/aws"), importedModule("v1.0.0"));
  const server = await world.serve();
  expect(server.output()).toContain(reason);
  expect(await server.versions("good/vpc/aws")).toEqual(["1.0.0"]);
});
