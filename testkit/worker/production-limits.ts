// The Worker inside the limits that Cloudflare enforces and miniflare does not. This file runs on workerd.
import { waitUntil } from "cloudflare:workers";
import { AsyncLocalStorage } from "node:async_hooks";
import { SHARE } from "../../worker/budget.ts";
import { createHandlers } from "../../worker/handlers.ts";
import { OVERLOADED, unreliable } from "./d1-failures.ts";
import { checkStatement, sizeOf, violations, within } from "./limits.ts";

const NOTHING = {
  queries: 0,
  subrequests: 0,
  rowsRead: 0,
  rowsWritten: 0,
  classA: 0,
  classB: 0,
  messages: 0,
  fetches: 0,
};
const RETRIES = 3;
const CLASS_OF = { get: "classB", head: "classB", delete: undefined };

const invocation = new AsyncLocalStorage();
const state = {
  violations,
  total: { ...NOTHING, invocations: 0 },
  most: { ...NOTHING },
  cached: [],
  /** Messages sent and not yet dealt with. */
  pending: 0,
  failedWrites: 0,
  /** Set by tests. */
  faults: { duplicate: false, dropJobs: undefined, failQueries: undefined, busyBucket: false, unreliableD1: false },
};

function charge(cost) {
  const usage = invocation.getStore();
  for (const [name, amount] of Object.entries(cost)) {
    usage[name] += amount;
    state.total[name] += amount;
    state.most[name] = Math.max(state.most[name], usage[name]);
  }
  within("queries", usage.queries);
  within("subrequests", usage.subrequests);
}

function limitedDatabase(database) {
  const send = unreliable(() => state.failedWrites++);
  async function batch(statements) {
    charge({ queries: statements.length, subrequests: 1 });
    for (const { sql, values } of statements) {
      if (state.faults.failQueries && sql.match(state.faults.failQueries)) throw new Error(OVERLOADED);
      checkStatement(sql, values);
    }
    const run = () => database.batch(statements.map(({ sql, values }) => database.prepare(sql).bind(...values)));
    const results = await (state.faults.unreliableD1 ? send(statements, run) : run());
    for (const { meta } of results) charge({ rowsRead: meta.rows_read, rowsWritten: meta.rows_written });
    return results;
  }
  // `raw()` reports no row counts, so rows are fetched as objects.
  const raw = async (statement) => (await batch([statement]))[0].results.map(Object.values);
  return { batch, prepare: (sql) => ({ bind: (...values) => ({ sql, values, raw: () => raw({ sql, values }) }) }) };
}

let writes = 0;

/** A busy bucket refuses every other write, and begins each list with an empty page. */
function limitedBucket(bucket) {
  const charged =
    (target, method) =>
    (...args) => {
      const kind = Object.hasOwn(CLASS_OF, method) ? CLASS_OF[method] : "classA";
      charge({ subrequests: 1, ...(kind && { [kind]: 1 }) });
      if (typeof args[0] === "string") within("keyBytes", sizeOf(args[0]));
      const { busyBucket } = state.faults;
      if (busyBucket && ["put", "complete"].includes(method) && writes++ % 2 === 0)
        return Promise.reject(new Error(`${method}: Reduce your concurrent request rate for the same object. (10058)`));
      if (busyBucket && method === "list" && !args[0].cursor) return { objects: [], truncated: true, cursor: args[0] };
      if (method === "list" && typeof args[0].cursor === "object") return target.list(args[0].cursor);
      return target[method](...args);
    };
  const wrap = (target, methods) => Object.fromEntries(methods.map((method) => [method, charged(target, method)]));
  return {
    ...wrap(bucket, ["head", "get", "put", "delete", "list"]),
    createMultipartUpload: async (key) =>
      wrap(await charged(bucket, "createMultipartUpload")(key), ["uploadPart", "complete", "abort"]),
  };
}

function limitedQueue(queue) {
  return {
    async sendBatch(messages, options) {
      charge({ subrequests: 1, messages: messages.length });
      within("messagesPerBatch", messages.length);
      within("delaySeconds", options.delaySeconds);
      for (const { body } of messages) within("messageBytes", sizeOf(JSON.stringify(body)));
      if (messages[0].body.job === state.faults.dropJobs) return;
      state.pending += messages.length;
      await queue.sendBatch(messages, options);
    },
  };
}

const realFetch = globalThis.fetch;
globalThis.fetch = (input, init) => {
  charge({ subrequests: 1, fetches: 1 });
  const url = new URL(input.url ?? input);
  if (url.hostname === "127.0.0.1") return realFetch(input, init);
  state.violations.push(`a request to ${url.origin}`);
  throw new Error("Tests reach only their own servers.");
};

const realPut = Cache.prototype.put;
Cache.prototype.put = function (key, response) {
  state.cached.push(String(key.url ?? key));
  return realPut.call(this, key, response);
};

// As a zone's Browser Cache TTL does by default.
const realMatch = Cache.prototype.match;
Cache.prototype.match = async function (key) {
  const cached = await realMatch.call(this, key);
  if (cached?.headers.get("cache-control") !== "public, max-age=60") return cached;
  const raised = new Response(cached.body, cached);
  raised.headers.set("cache-control", "public, max-age=14400");
  return raised;
};

let isolate: ReturnType<typeof newIsolate> | undefined;

function newIsolate(env) {
  const limited = Object.entries(env).map(([name, binding]) => {
    if (typeof binding === "string") return [name, binding, within("variableBytes", sizeOf(binding))];
    return [name, ("prepare" in binding ? limitedDatabase : "head" in binding ? limitedBucket : limitedQueue)(binding)];
  });
  const share = { ...SHARE, ...JSON.parse(env.TEST_SHARE ?? "{}") };
  return { env: Object.fromEntries(limited), handlers: createHandlers(share, waitUntil) };
}

function invoke(name, event, env, context) {
  isolate ??= newIsolate(env);
  state.total.invocations++;
  return invocation.run({ ...NOTHING }, () => isolate.handlers[name](event, isolate.env, context));
}

async function control(request) {
  const { faults, reset, restart } = await request.json();
  const answer = Response.json(state);
  Object.assign(state.faults, faults);
  if (reset) Object.assign(state, { total: { ...NOTHING, invocations: 0 }, most: { ...NOTHING }, cached: [] });
  if (restart) isolate = undefined;
  return answer;
}

export default {
  fetch(request, env, context) {
    if (new URL(request.url).pathname === "/__limits") return control(request);
    within("requestBytes", Number(request.headers.get("content-length")));
    return invoke("fetch", request, env, context);
  },
  scheduled: (controller, env, context) => invoke("scheduled", controller, env, context),
  async queue(batch, env, context) {
    const deliver = () => invoke("queue", batch, env, context);
    // To two consumers at once, and once more afterwards.
    try {
      if (state.faults.duplicate) await Promise.all([deliver(), deliver()]);
      await deliver();
    } catch (error) {
      console.error(`A job failed: ${error.stack}`);
      if (batch.messages[0].attempts <= RETRIES) throw error;
    }
    state.pending -= batch.messages.length;
  },
};
