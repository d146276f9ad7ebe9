import { expect, onTestFinished, test } from "vitest";
import { bundleWorker, startLocalWorker } from "../../deploy/local-worker/local-worker.ts";
import { clockShiftScript } from "../../testkit/clock.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { eventually } from "../support/world.ts";
import { AS_RECORDED, expectSameAnswers, recorded, unpack } from "./support.ts";

test("the Worker serves the release's D1 databases and R2 bucket as the release did", async () => {
  const { time, callers, answers } = recorded("worker.json");
  const [folder, github] = [temporaryFolder(), await startGitHub({ validate: false })];
  onTestFinished(() => github.close());
  await unpack("worker.tar.gz", folder);
  const output: string[] = [];
  const worker = startLocalWorker({
    script: clockShiftScript(Date.parse(time) - Date.now()) + (await bundleWorker()),
    variables: { ...github.env, ...AS_RECORDED },
    port: 0,
    folder,
    onOutput: (text) => output.push(text),
  });
  onTestFinished(() => worker.dispose());
  const { origin } = await worker.ready;
  await eventually(async () => expect((await fetch(`${origin}/readyz`)).status).toBe(200));

  await expectSameAnswers(origin, callers, answers);
  expect(output.join("")).not.toContain('"ERROR"');
  expect(github.requests).toEqual([]);
});
