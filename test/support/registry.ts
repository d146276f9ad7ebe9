import { onTestFinished } from "vitest";
import { openAdapters } from "../../node/server/adapters.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { createRegistry } from "../../registry/app.ts";
import { type RegistrySettings, settingsOf } from "../../registry/settings.ts";
import { temporaryFolder } from "../../testkit/processes.ts";

/** The whole app in this process, with a clock that the test can move. No background job runs. */
export async function registryInProcess({
  data = temporaryFolder(),
  variables = {} as Record<string, string | undefined>,
  flags = {} as Partial<RegistrySettings>,
} = {}) {
  const logged: string[] = [];
  const say = (message: string, fields?: object) => void logged.push(`${message} ${JSON.stringify(fields ?? "")}`);
  const clock = { ahead: 0, now: () => Date.now() + clock.ahead };
  const settings = settingsOf(variables, { docsWait: 0, ...flags });
  const workspace = await openWorkspace({ data, clock, log: { info: say, warn: say, error: say } });
  const adapters = await openAdapters(workspace, settings);
  onTestFinished(async () => {
    await adapters[Symbol.asyncDispose]();
    workspace[Symbol.dispose]();
  });
  const app = createRegistry(adapters, settings);
  const partition = app.partitions.public;
  await partition.index();

  return {
    app,
    data,
    workspace,
    partition,
    ports: partition.ports,
    clock,
    logged,
    request: async (path: string, init?: RequestInit, environment?: object) =>
      app.router.fetch(new Request(new URL(path, settings.publicUrl ?? "http://localhost"), init), environment),
  };
}
