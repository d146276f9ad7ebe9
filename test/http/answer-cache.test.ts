// @module-tag quick
import { Hono } from "hono";
import { expect, onTestFinished, test, vi } from "vitest";
import { MINUTE } from "../../registry/domain/time.ts";
import { jsonDocument } from "../../registry/http/answer.ts";
import { AnswerCache } from "../../registry/http/answer-cache.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";

test("an answer is made again after five minutes, though the tree has not changed", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const cache = new AnswerCache({ hasher: nodeHasher, byteLength: Buffer.byteLength, revision: () => 1 });
  let made = 0;
  const app = new Hono().get("/", (context) => cache.respond(context, async () => jsonDocument({ made: ++made })));
  for (const [minutes, expected] of [
    [0, 1],
    [4, 1],
    [1, 2],
    [4, 2],
  ]) {
    vi.advanceTimersByTime(minutes * MINUTE);
    expect(await (await app.request("/")).json()).toEqual({ made: expected });
  }
});
