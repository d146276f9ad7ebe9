// @module-tag quick

import { expect, onTestFinished, test } from "vitest";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { startGitHost } from "../../testkit/git/http-backend.ts";
import { startGitLab } from "../../testkit/gitlab/index.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { NETWORK, PLATFORMS, WIDGET } from "../crawler/harness.ts";
import { createOnGitHost } from "./drivers/plain-git.ts";
import { crawlerFor, moduleFiles } from "./harness.ts";

// A host keeps its name, and is set up anew or given another --forge.

const MODULE = "acme/terraform-aws-network";
const PROVIDER = "terraform-provider-widget";

type Crawler = Awaited<ReturnType<typeof crawlerFor>>;

function setForge({ crawler, env, ports }: Crawler, TOFU_REGISTRY_FORGE: string) {
  crawler.sources = createSources(parseSettings(SOURCE_SETTINGS, { ...env, TOFU_REGISTRY_FORGE }), ports.log);
}

async function onGitLab() {
  const gitlab = await startGitLab();
  onTestFinished(() => gitlab.close());
  return { gitlab, h: await crawlerFor("gitlab", gitlab) };
}

test("nothing is taken from a stranger that has a package's id, after its host has numbered anew", async () => {
  const { gitlab, h } = await onGitLab();
  const [module, provider] = [gitlab.createProject(MODULE), gitlab.createProject(`acme/${PROVIDER}`)];
  module.tag("v1.0.0");
  provider.release("v1.0.0", providerAssets({ repository: PROVIDER, version: "1.0.0", platforms: PLATFORMS }));
  for (const { url } of [module, provider]) await h.add(url);
  await h.sweep();
  const stranger = gitlab.createProject("rival/tool");
  stranger.commit(moduleFiles("stranger"));
  for (const tag of ["v1.0.0", "v9.0.0"]) stranger.release(tag, { "tool.zip": "" });

  for (const [address, { url }] of [
    [NETWORK, module],
    [WIDGET, provider],
  ] as const) {
    const before = { ...h.file(address), repository_id: stranger.id };
    h.write(h.pathOf(address), JSON.stringify(before));
    expect(`${(await h.audit(address)).error}`).toMatch(/rival\/tool.*--accept-replacement/);
    expect(h.file(address)).toEqual(before);

    await h.add(url, { acceptReplacement: true });
    expect([(await h.audit(address)).error, await h.listed(address)]).toEqual([undefined, ["1.0.0"]]);
  }
});

test("a host that is now read as plain git is followed once that is accepted", async () => {
  const { gitlab, h } = await onGitLab();
  gitlab.createProject(MODULE).tag("v1.0.0");
  await h.add(MODULE);
  await h.sweep();
  setForge(h, `git=${gitlab.url}`);
  await h.add(MODULE, { acceptReplacement: true });
  expect([(await h.audit(NETWORK)).error, await h.listed(NETWORK)]).toEqual([undefined, ["1.0.0"]]);
});

test("a repository outside a changed --forge URL is served as recorded, whatever is under the new one", async () => {
  const host = await startGitHost();
  onTestFinished(host.close);
  const h = await crawlerFor("git", { url: `${host.url}/old` });
  for (const place of ["old", "new"])
    await createOnGitHost(host, `${place}/${MODULE}`).publish("v1.0.0", moduleFiles(place));
  await h.add(MODULE);
  await h.sweep();
  const before = h.file(NETWORK);
  setForge(h, `git=${host.url}/new`);
  const { error } = await h.audit(NETWORK);
  expect([h.file(NETWORK), `${error}`]).toEqual([before, expect.stringContaining("served as recorded")]);
});

test("a re-created repository without an id can be accepted before a sweep has noticed it", async () => {
  const host = await startGitHost();
  onTestFinished(host.close);
  const h = await crawlerFor("git", host);
  await createOnGitHost(host, MODULE).publish("v1.0.0", moduleFiles("first"));
  await h.add(MODULE);
  await h.sweep();
  await createOnGitHost(host, MODULE).publish("v2.0.0", moduleFiles("second"));
  await h.add(MODULE, { acceptReplacement: true });
  expect([(await h.audit(NETWORK)).error, await h.listed(NETWORK)]).toEqual([undefined, ["2.0.0"]]);
});
