import { noop } from "es-toolkit";
import { onTestFinished } from "vitest";
import { ApiClient } from "../../node/net/api-client.ts";
import { fixedToken } from "../../node/net/api-tokens.ts";
import { remoteAdministration } from "../../node/remote-administration.ts";
import { openAdapters } from "../../node/server/adapters.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { type Administration, administrationBy, perform } from "../../registry/admin/administration.ts";
import { adminServices } from "../../registry/admin-services.ts";
import { createCore } from "../../registry/app.ts";
import type { Principal, Scope } from "../../registry/domain/access/grants.ts";
import { settingsOf } from "../../registry/settings.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { jsonLines } from "../../testkit/processes.ts";
import { NO_REUSE } from "../../testkit/worker/limited-worker.ts";
import { ADMIN_TOKEN, registryForTest, type Variables } from "../http/runtimes.ts";
import { uploader } from "../publish/support.ts";
import { runWarm } from "../support/warm.ts";
import { TOKEN } from "../support/world.ts";

/** The implementations of `Administration`: over a data folder, and over HTTP to each runtime. */
export type Way = "local" | "node" | "workerd";
export type Operated = Awaited<ReturnType<typeof operate>>;

/** As a command does, it opens the folder for each call. The server beside it notices a change a moment later. */
function localAdministration(data: string, variables: Variables, principal: Principal) {
  return administrationBy(async (operation, input) => {
    const settings = settingsOf(variables, { private: false });
    using workspace = await openWorkspace({ data, log: { info: noop, warn: noop, error: noop } });
    await using adapters = await openAdapters(workspace, settings, undefined, { isCommand: true });
    const services = adminServices(createCore(adapters, settings));
    return await perform({ ...services, principal, partition: services.partitions.public }, operation, input);
  });
}

/** A running registry, a GitHub stand-in, and one way to administer it. All end with the test. */
export async function operate(way: Way, given: Variables = {}) {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const variables = { ...github.env, GH_TOKEN: TOKEN, ...given };
  const registry = await registryForTest(way === "workerd" ? "workerd" : "node", variables);

  function remote(token: string) {
    const send: typeof fetch = (url, init) => fetch(url, { ...init, headers: { ...NO_REUSE, ...init?.headers } });
    return remoteAdministration(
      new ApiClient({ url: registry.url, tokens: fixedToken("the test's token", token), fetch: send }),
    );
  }
  const local = (actor: string, scope: Scope, targets = ["*"]) =>
    localAdministration(registry.data, variables, { actor, grants: [{ scope, targets }], remedy: "" });

  return {
    github,
    registry,
    ...uploader(registry.get, ADMIN_TOKEN),
    /** An admin of the whole registry, whom the log calls `admin`. */
    admin: way === "local" ? local("admin", "admin") : remote(ADMIN_TOKEN),
    /** A caller with one grant, whom the log calls `token:NAME`. */
    async as(name: string, scope: Scope, targets?: string[]): Promise<Administration> {
      return way === "local"
        ? local(`token:${name}`, scope, targets)
        : remote(await registry.token(name, scope, targets));
    },
    /** Runs a command with --data or --registry. */
    async command(...args: string[]) {
      if (way !== "local") return registry.command(args);
      const result = await runWarm([...args, "--data", registry.data], { env: variables });
      return { ...result, lines: jsonLines(result.output) };
    },
  };
}
