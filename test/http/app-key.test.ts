import { generateKeyPairSync } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { asPkcs8 } from "../../crawler/sources/github/app-key.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { eventually } from "../support/world.ts";
import { RUNTIMES, registryForTest } from "./runtimes.ts";

const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const issued = privateKey.export({ type: "pkcs1", format: "pem" }).toString();

const FORMS = {
  "as GitHub issues it": issued,
  "with CRLF": issued.replaceAll("\n", "\r\n"),
  "with a backslash and n for each line break": issued.replaceAll("\n", "\\n"),
  "with a backslash, r, backslash and n": issued.replaceAll("\n", "\\r\\n"),
  "on one line": issued.replaceAll("\n", " "),
  "converted to PKCS#8": privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
};

test.each(Object.entries(FORMS))("an App's key %s becomes the PKCS#8 that OpenSSL makes of it", (_, text) => {
  const body = asPkcs8(text).split("\n")[1];
  expect(body).toBe(privateKey.export({ type: "pkcs8", format: "der" }).toString("base64"));
});

test.each(RUNTIMES)("on %s, a GitHub App signs in with its key as GitHub issues it", async (runtime) => {
  const github = await startGitHub({ tokens: [] });
  onTestFinished(() => github.close());
  github.installApp({ appId: 42, publicKeyPem: publicKey.export({ type: "spki", format: "pem" }).toString() });
  github.createLightRepo("acme/terraform-aws-network", { tags: ["v1.0.0"] });
  const registry = await registryForTest(runtime, {
    ...github.env,
    TOFU_REGISTRY_GITHUB_APP_ID: "42",
    TOFU_REGISTRY_GITHUB_APP_PRIVATE_KEY: issued,
    TOFU_REGISTRY_POLL: "1s",
    TOFU_REGISTRY_DOCS_BUDGET: "0",
  });
  await registry.write({ "modules/a/acme/network/aws.json": { versions: [] } });
  await registry.worker?.cron();
  await eventually(async () => expect(await registry.versions("acme/network/aws")).toEqual(["1.0.0"]));
  expect(github.requests.filter(({ path }) => path.endsWith("/access_tokens"))).not.toEqual([]);
});
