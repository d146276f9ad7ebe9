import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { PLATFORM, startLocalWorker } from "../../deploy/local-worker/local-worker.ts";
import { gpgVerify } from "../../testkit/gpg.ts";
import { run, start, temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { ROOT } from "../../testkit/tools.ts";
import { importedProvider } from "../../testkit/trees.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";

/** The banner looks for a newer version. */
const OFFLINE = { WRANGLER_SEND_METRICS: "false", WRANGLER_SEND_ERROR_REPORTS: "false", WRANGLER_HIDE_BANNER: "true" };

test("`wrangler deploy --dry-run` passes, and what it would upload runs and countersigns", async () => {
  const [outdir, HOME] = [temporaryFolder(), temporaryFolder()];
  const args = [join(ROOT, "node_modules/wrangler/bin/wrangler.js"), "deploy", "--dry-run", "--outdir", outdir];
  const { code, output } = await run(process.execPath, args, { cwd: ROOT, env: { ...OFFLINE, HOME } });
  expect(code, output).toBe(0);
  const bindings = [...output.matchAll(/^env\.(?!TOFU_)(\w+)/gm)].map(([, name]) => name);
  expect(bindings.sort()).toEqual(
    [...PLATFORM.r2Buckets, ...PLATFORM.d1Databases, ...Object.keys(PLATFORM.queueProducers)].sort(),
  );
  const config = readFileSync(join(ROOT, "wrangler.toml"), "utf8");
  expect(config).toContain(`compatibility_date = "${PLATFORM.compatibilityDate}"`);
  expect(config).toContain(`compatibility_flags = ${JSON.stringify(PLATFORM.compatibilityFlags)}`);

  const script = readFileSync(join(outdir, "index.js"), "utf8");
  expect(gzipSync(script).length).toBeLessThan(3_000_000);
  const variables = { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN, TOFU_REGISTRY_DOCS_BUDGET: "0" };
  const miniflare = startLocalWorker({ script, variables, port: 0, onOutput: console.log });
  onTestFinished(() => miniflare.dispose());
  const url = await miniflare.ready;
  const get = async (path: string, init?: RequestInit) => fetch(new URL(path, url), init);
  const { BUCKET } = await miniflare.getBindings();
  await BUCKET.put("tree/providers/a/acme/tool.json", JSON.stringify(importedProvider("acme/tool", "1.0.0")));
  const download = await (await get("/v1/providers/acme/tool/1.0.0/download/linux/amd64")).json();
  const bytes = async (path: string) => new Uint8Array(await (await get(path)).arrayBuffer());
  const [{ ascii_armor }] = download.signing_keys.gpg_public_keys;
  expect(gpgVerify(ascii_armor, await bytes(download.shasums_url), await bytes(download.shasums_signature_url))).toBe(
    true,
  );
  await eventually(async () => expect((await get("/providers/acme/tool")).status).toBe(200));
  expect((await get("/api/v1/admin/status", bearer(ADMIN_TOKEN))).status).toBe(200);
});

test("`npm run start:worker` serves, and keeps its data and its admin token over a restart", async () => {
  const cwd = temporaryFolder();
  const args = ["--import", import.meta.resolve("tsx"), join(ROOT, "deploy/local-worker/main.ts")];
  const path = "/api/v1/access/namespaces";
  for (const method of ["PUT", "GET"]) {
    const server = start(process.execPath, args, { cwd, env: { TOFU_REGISTRY_PORT: "0" } });
    try {
      const url = await eventually(() => /The Worker is at (\S+)\./.exec(server.output())[1]);
      const token = readFileSync(join(cwd, ".wrangler/local/admin-token"), "utf8");
      if (method === "PUT") await fetch(`${url}${path}/corp`, { method, ...bearer(token) });
      expect(await (await fetch(url + path, bearer(token))).json()).toEqual(["corp"]);
      expect(server.output()).not.toContain(token);
    } finally {
      // It takes workerd with it, which SIGKILL would not.
      server.child.kill("SIGTERM");
      await server.finished;
    }
  }
});
