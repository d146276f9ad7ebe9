import { expect, test } from "vitest";
import { MODULE_FILES, PROVIDER_FILES } from "../../demo/sample-docs.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { registryWithGitHub } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";

test("a Worker fetches docs, searches them and renders every page", async () => {
  const { github, registry } = await registryWithGitHub("workerd", {
    TOFU_REGISTRY_POLL: "15m",
    TOFU_REGISTRY_DOCS_WAIT: "1m",
  });
  for (const [name, files] of Object.entries({ "provider-weather": PROVIDER_FILES, "null-greeting": MODULE_FILES })) {
    const repo = github.createRepo(`acme/terraform-${name}`);
    repo.commit(files);
    repo.tag("v0.9.0");
    repo.tag("v1.0.0");
  }
  await registry.write({
    "providers/a/acme/weather.json": importedProvider("acme/weather", "1.0.0"),
    "modules/a/acme/greeting/null.json": importedModule("v1.0.0", "v0.9.0"),
  });
  await registry.worker.drained();
  const pages = {
    "/search?q=forecast": "weather_forecast",
    "/search?q=waether": "Showing results for <strong>weather",
    "/providers/acme/weather/latest/docs/resources/station":
      'href="/providers/acme/weather/1.0.0/docs/resources/alert"',
    "/modules/acme/greeting/null?tab=inputs": "Who is greeted.",
    "/modules/acme/greeting/null/1.0.0/modules/banner": "Fill in the required inputs.",
    "/modules/acme/greeting/null/1.0.0/examples/team": "operations",
    "/providers/acme/weather/status": "Keys that apply",
    "/namespaces/acme": "1 module",
    "/health": "Recent sweeps",
    "/account": "<main",
    "/": "1 provider",
  };
  for (const [path, text] of Object.entries(pages)) {
    await eventually(async () => expect(await (await fetch(registry.url + path)).text(), path).toContain(text));
  }
  // An older version's are fetched while its first view waits.
  expect(await (await registry.get("/modules/acme/greeting/null/0.9.0?tab=inputs")).text()).toContain(
    "Who is greeted.",
  );
  expect(await registry.json("/api/v1/modules/acme/greeting/null/compare?from=0.9.0&to=latest")).toMatchObject({
    step: "major",
    complete: true,
    changes: [],
  });
});

test("a Worker builds the search index within the queries of an invocation", async () => {
  const { registry } = await registryWithGitHub("workerd", { TOFU_REGISTRY_DOCS_BUDGET: "0" });
  const names = Array.from({ length: 480 }, (_, at) => `owner${at}/dns`);
  await registry.write(
    Object.fromEntries(names.map((name) => [`providers/o/${name}.json`, importedProvider(name, "1.0.0")])),
  );
  await registry.worker.drained();
  await eventually(async () => expect((await registry.json("/api/v1/search?q=dns")).total).toBe(480));
  expect((await registry.worker.control()).most.queries).toBeLessThan(800);
});
