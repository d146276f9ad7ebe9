import { createReadStream, readFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { unpackTar } from "modern-tar/fs";
import { expect } from "vitest";
import { OAUTH_APP } from "../../testkit/github/oauth.ts";
import { type Answer, ask, type Callers, PUBLIC_URL } from "../../testkit/released/answers.ts";
import { ROOT } from "../../testkit/tools.ts";

/** The settings with which the release gave its answers. */
export const AS_RECORDED = {
  TOFU_REGISTRY_PUBLIC_URL: PUBLIC_URL,
  TOFU_REGISTRY_GITHUB_CLIENT_ID: OAUTH_APP.id,
  TOFU_REGISTRY_GITHUB_CLIENT_SECRET: OAUTH_APP.secret,
};

export const fixture = (name: string) => join(ROOT, "testkit/released/06c8fc8", name);
export const recorded = (name: string) => JSON.parse(readFileSync(fixture(name), "utf8"));

export const unpack = (name: string, folder: string) =>
  pipeline(createReadStream(fixture(name)), createGunzip(), unpackTar(folder));

const LOG = "/api/v1/admin/log";

/** The release left the private events out of this answer, which had at most 50. */
async function publicLog(url: string, callers: Callers, question: Answer): Promise<Answer> {
  const answer = await ask(url, callers, { ...question, path: `${LOG}?limit=1000` });
  const { events } = answer.body as { events: { private?: boolean }[] };
  return { ...answer, path: LOG, body: { events: events.filter((event) => !event.private).slice(0, 50) } };
}

/** Today's answers may have more fields than the release's, and must have all of its own. */
export async function expectSameAnswers(url: string, callers: Callers, answers: Answer[]) {
  expect(answers).not.toEqual([]);
  for (const answer of answers) {
    const today = await (answer.path === LOG ? publicLog : ask)(url, callers, answer);
    expect.soft(today, `${answer.path} as ${answer.caller ?? "nobody"}`).toMatchObject(answer);
  }
}
