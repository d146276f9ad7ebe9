// @module-tag quick
import { expect, test } from "vitest";
import { z } from "zod";
import { ApiClient } from "../../node/net/api-client.ts";
import { listenOn } from "../../testkit/servers.ts";
import { cli } from "./support.ts";

const tokens = { place: "A_VARIABLE", token: async () => "a-secret" };
const schema = z.object({ id: z.number() });

/** Gives the answers in turn, and the last one from then on. */
async function answering(...answers: [status: number, body?: unknown][]) {
  const requests: string[] = [];
  const { url } = await listenOn((request, response) => {
    const [status, body] = answers[Math.min(requests.push(`${request.method} ${request.url}`), answers.length) - 1];
    response.writeHead(status, { "retry-after": "0.001" }).end(JSON.stringify(body));
  });
  return { url, requests, api: new ApiClient({ url, tokens, attempts: 3 }) };
}

test("a request is repeated after an overload or a server's failure, up to its attempts", async () => {
  expect(await (await answering([429], [503], [200, { id: 1 }])).api.json("GET /a", schema)).toEqual({ id: 1 });
  const { api, requests } = await answering([500, { errors: ["Disk full."] }]);
  await expect(api.send("PUT /a")).rejects.toThrow("answered 500. Disk full.");
  expect(requests).toHaveLength(3);
});

test("a refusal is not repeated, and names where the token came from but not the token", async () => {
  const { api, requests } = await answering([403, { errors: ["No."], code: "forbidden" }]);
  const error = await api.json("GET /a", schema).catch((error) => error);
  expect(error).toMatchObject({ httpStatus: 403, refusal: { message: "No.", code: "forbidden" } });
  expect(error.message).toMatch(/answered 403\. No\. Sent: A_VARIABLE\.$/);
  expect(requests).toHaveLength(1);
});

test("another site's 200 does not pass for success", async () => {
  const { api } = await answering([200, { hello: "world" }]);
  await expect(api.json("GET /a", schema)).rejects.toThrow("URL of a running tofu-registry");
  await expect(api.send("PUT /a")).rejects.toThrow("URL of a running tofu-registry");
});

test.each([
  [503, 1],
  [400, 2],
])("`token create` asks once, and after a %i exits with %i", async (status, code) => {
  const { url, requests } = await answering([status, { errors: ["Not this."] }]);
  const args = ["token", "create", "ci", "--scope", "read", "--registry", url];
  const result = await cli(args, { env: { TOFU_REGISTRY_TOKEN: "a-secret" } });
  expect(result).toMatchObject({ code, text: expect.stringContaining("Not this.") });
  expect(requests).toEqual(["POST /api/v1/access/tokens"]);
});
