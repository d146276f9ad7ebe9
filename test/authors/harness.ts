import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";
import { openSubmissions } from "../../registry/routes.ts";
import type { Repo } from "../../testkit/github/index.ts";
import { registryInProcess } from "../support/registry.ts";
import { createWorld } from "../support/world.ts";
import { cookiesOf, PUBLIC_URL, SIGN_IN_ENV } from "./fixtures.ts";

export * from "./fixtures.ts";

const ajv = new Ajv2020({ strict: false, validateFormats: false });

/** Every answer that a test gets is also held to the OpenAPI document. */
export function expectDescribed(described, method: string, url: string, status: number, body: unknown) {
  const matches = (template: string) => new RegExp(`^${template.replace(/\{\w+\}/g, "[^/]+")}(\\?.*)?$`).test(url);
  const template = Object.keys(described.paths).find((path) => matches(path) && described.paths[path][method]);
  expect(template, `${method} ${url} is described`).toBeDefined();
  const answer = described.paths[template as string][method].responses[status];
  const response = answer ?? (status >= 400 && described.components.responses.failure);
  expect(ajv.validate(response.content["application/json"].schema, body), ajv.errorsText()).toBe(true);
}

export type Registry = Awaited<ReturnType<typeof createAuthorsRegistry>>;
export type Client = ReturnType<Registry["client"]>;

/** A registry with sign-in that runs in this process, on a clock that the test can move forward. */
export async function createAuthorsRegistry(settings: Record<string, string> = {}) {
  // The journey makes the same calls, and holds the replies to GitHub's schema.
  const world = await createWorld({ validate: false });
  const env = { ...world.env, ...SIGN_IN_ENV, ...settings };
  const { app, ports, workspace, partition, clock, logged, request } = await registryInProcess({
    data: world.data,
    variables: env,
    flags: { publicUrl: PUBLIC_URL },
  });
  onTestFinished(() => expect(logged.join("\n")).not.toMatch(/gho_|MustNeverBeLogged|PRIVATE KEY|eyJ/));
  const [service, stores] = [await openSubmissions(app), app.adapters.authorStores];
  const described = await (await request("/api/v1/openapi.json")).json();

  function client(credentials: Record<string, string> = {}) {
    async function call(method: string, path: string, content?: unknown) {
      const isFile = typeof content === "string" || content instanceof Uint8Array;
      const response = await request(`/api/v1${path}`, {
        method: method.toUpperCase(),
        headers: { ...(!isFile && { "content-type": "application/json" }), ...credentials },
        body: isFile ? (content as BodyInit) : JSON.stringify(content),
      });
      const body = await response.json();
      expectDescribed(described, method, path, response.status, body);
      return { status: response.status, headers: response.headers, body };
    }
    return {
      credentials,
      get: (path: string) => call("get", path),
      post: (path: string, content: unknown = {}) => call("post", path, content),
      /** A call that must succeed. Returns its body. */
      async ok(path: string, content: unknown = {}) {
        const { status, body } = await call("post", path, content);
        expect(status, JSON.stringify(body)).toBe(200);
        return body;
      },
      /** Follows a redirect to another of the authors' pages, as a browser does. `url` is where it ends. */
      async page(path: string, fields?: Record<string, string | Blob>) {
        const { "x-csrf-token": csrf = "", ...headers } = credentials;
        const form = new FormData();
        for (const [name, value] of Object.entries({ csrf, ...fields })) form.set(name, value);
        const first = await request(path, fields ? { method: "POST", headers, body: form } : { headers });
        const next = first.headers.get("location")?.match(/^\/submit.*/)?.[0];
        const response = next ? await request(next, { headers }) : first;
        return { status: response.status, headers: response.headers, html: await response.text(), url: next ?? path };
      },
    };
  }

  /** Goes as far as GitHub's redirect back. */
  async function authorize(fields: Record<string, string>, next?: string) {
    const start = await request(`/login/github${next === undefined ? "" : `?${new URLSearchParams({ next })}`}`);
    const init = { method: "POST", body: new URLSearchParams(fields), redirect: "manual" } as const;
    const back = await fetch(start.headers.get("location") as string, init);
    return { start, callback: back.headers.get("location") as string, headers: { cookie: cookiesOf(start) } };
  }

  async function signIn(login: string) {
    const { callback, headers } = await authorize({ login });
    const cookie = cookiesOf(await request(callback, { headers }));
    const { body } = await client({ cookie }).get("/session");
    return client({ cookie, "x-csrf-token": body.csrf_token });
  }

  const log = () => ports.auditLog.read({ limit: 1000 });
  return {
    ...world,
    app,
    ports,
    workspace,
    service,
    request,
    client,
    authorize,
    signIn,
    log,
    /** An owner of acme, whose membership is private. */
    owner() {
      world.github.addMember("acme", "olive", { role: "admin", public: false });
      return signIn("olive");
    },
    async job(repo: Repo, claims = {}, audience = PUBLIC_URL) {
      return client({ authorization: `Bearer ${await world.github.actionsToken(repo, audience, claims)}` });
    },
    advance(milliseconds: number) {
      clock.ahead += milliseconds;
    },
    /** Writes to the tree as the registry does, so that it is indexed at once. */
    async put(path: string, content: string | object) {
      world.write(path, content);
      await partition.refresh([path]);
    },
    /** Each version's trust if it is listed, and else its state. */
    async standings(address = "acme/widget") {
      const { body } = await client().get(`/providers/${address}/status`);
      return Object.fromEntries(body.versions.map(({ version, trust, state }) => [version, trust ?? state]));
    },
    /** All that a request could have changed. */
    async written() {
      const [queue, submissions] = [ports.crawlStore.dueRequests(2 ** 50, 100), stores.submissions.find({}, 100)];
      return { tree: world.snapshot(), log: await log(), queue: await queue, submissions: await submissions };
    },
  };
}
