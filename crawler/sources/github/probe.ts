import * as z from "zod";
import { textIn } from "../../../registry/domain/bytes.ts";
import { quoted } from "../../../registry/domain/errors.ts";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { GatewayTimeout, isFailure, SourceError } from "../errors.ts";
import { bodyOf, jsonIn } from "../exchange.ts";
import type { PackageKind, ProbeResult } from "../model.ts";
import type { OnTooHeavy, Prober } from "../source.ts";
import { RateLimited } from "../transport.ts";
import { probeOf, queryFor } from "./probe-query.ts";
import type { GitHubTransport } from "./transport.ts";

/** Enough to halve a batch down to the one repository that is too heavy. */
const FAILURES_THAT_MEAN_AN_OUTAGE = 12;

const reply = z.object({
  data: z.record(z.string(), z.unknown()).nullish(),
  errors: z
    .array(
      z.object({ type: z.string().optional(), message: z.string().optional(), path: z.array(z.unknown()).optional() }),
    )
    .default([]),
});

type Reply = z.infer<typeof reply>;

const TIMED_OUT = "GraphQL queries time out.";

/** A timeout also comes as a 200, and only its message tells. */
function isTimeout({ type, message = "" }: Reply["errors"][number]): boolean {
  return type === undefined && /time(d )?out|in time/i.test(message);
}

interface Attempt {
  results: ProbeResult[];
  /** The query was too much work for GitHub. The results then come from smaller ones. */
  wasTooHeavy?: boolean;
}

/** Asks about many repositories with one GraphQL query. */
export class GraphqlProber implements Prober {
  lastFailure?: string;
  /** Older Enterprise Servers do not know the field. */
  #withDigests = true;
  /** Queries that have given no result since the last one that did, whatever their status. */
  #failedQueries = 0;

  constructor(private readonly transport: GitHubTransport) {}

  async probe(
    kind: PackageKind,
    repositories: readonly RepositoryName[],
    onTooHeavy?: OnTooHeavy,
  ): Promise<ProbeResult[]> {
    return (await this.#attempt(kind, repositories, onTooHeavy)).results;
  }

  async #attempt(
    kind: PackageKind,
    repositories: readonly RepositoryName[],
    onTooHeavy?: OnTooHeavy,
  ): Promise<Attempt> {
    const results: ProbeResult[] = repositories.map(() => undefined);
    if (this.#failedQueries > FAILURES_THAT_MEAN_AN_OUTAGE) return { results };
    const withDigests = this.#withDigests && kind === "provider";
    const answer = await this.#ask(queryFor(kind, repositories, withDigests));
    const { data, errors } = answer === "too-heavy" || !answer ? reply.parse({}) : answer;
    if (!data && withDigests && errors.some(({ message }) => message?.includes("digest"))) {
      this.#withDigests = false;
      return this.#attempt(kind, repositories, onTooHeavy);
    }
    for (const at of data ? repositories.keys() : []) {
      const error = errors.find(({ path }) => path?.[0] === `r${at}`);
      if (!error) results[at] = probeOf(this.transport.connection.settings.serverUrl, data?.[`r${at}`]);
      else if (error.type === "NOT_FOUND" && error.path?.length === 1) results[at] = "missing";
    }
    this.#failedQueries = results.some(Boolean) ? 0 : this.#failedQueries + 1;
    if (results.every(Boolean)) return { results };

    this.#noteErrors(errors);
    const isTooHeavy =
      answer === "too-heavy" ||
      errors.some((error) => error.type === "RESOURCE_LIMITS_EXCEEDED" || (!data && isTimeout(error)));
    if (!isTooHeavy) return { results };
    const left = repositories.filter((_, at) => !results[at]);
    if (repositories.length === 1) onTooHeavy?.(left, 0);
    const later = repositories.length === 1 ? [] : await this.#inHalves(kind, left, onTooHeavy);
    return { results: results.map((result) => result ?? later.shift()), wasTooHeavy: true };
  }

  /** GitHub cuts a query off after ten seconds. One huge repository can cause that, or many large ones. */
  async #inHalves(kind: PackageKind, repositories: RepositoryName[], onTooHeavy?: OnTooHeavy): Promise<ProbeResult[]> {
    const middle = Math.ceil(repositories.length / 2);
    const attempts: Attempt[] = [];
    for (const half of [repositories.slice(0, middle), repositories.slice(middle)]) {
      if (half.length > 0) attempts.push(await this.#attempt(kind, half, onTooHeavy));
    }
    // Where one half was too heavy, it explains the whole, and the other is not to blame.
    if (!attempts.some(({ wasTooHeavy }) => wasTooHeavy)) onTooHeavy?.(repositories, middle);
    return attempts.flatMap(({ results }) => results);
  }

  #noteErrors(errors: Reply["errors"]): void {
    const error = errors.find(({ type }) => type !== "NOT_FOUND");
    if (error?.type === "INSUFFICIENT_SCOPES") {
      this.#giveUp("GraphQL refuses the token's scopes. Give a classic token public_repo, or use a fine-grained one.");
    } else if (error)
      this.lastFailure = isTimeout(error) ? TIMED_OUT : `GraphQL answers ${quoted(error.type ?? "error")}.`;
  }

  #giveUp(reason: string): void {
    [this.lastFailure, this.#failedQueries] = [reason, Infinity];
  }

  /** Undefined for a failure that git may not share. */
  async #ask(query: string): Promise<Reply | "too-heavy" | undefined> {
    const url = this.transport.connection.settings.graphqlUrl;
    const headers = { "content-type": "application/json" };
    const request = { url, method: "POST", headers, body: JSON.stringify({ query }), attempts: 2 };
    try {
      return await this.transport.send({ ...request, resource: "graphql", auth: "bearer" }, async (response) => {
        if (!response.ok) throw new SourceError("refused", `GraphQL answered ${response.status}.`);
        const answer = reply.safeParse(jsonIn(textIn(await bodyOf(response)))).data;
        if (!answer) throw new SourceError("flaky", "GraphQL's answer is not whole.");
        if (answer.errors.some(({ type }) => type?.startsWith("RATE_LIMIT"))) throw new RateLimited();
        this.transport.session.spent.points += (answer.data?.rateLimit as { cost?: number } | undefined)?.cost ?? 1;
        return answer;
      });
    } catch (error) {
      if (error instanceof GatewayTimeout || isFailure(error, "timeout")) {
        this.lastFailure = TIMED_OUT;
        return "too-heavy";
      }
      if (isFailure(error, "refused"))
        this.#giveUp("GraphQL turns the queries away. Check GITHUB_GRAPHQL_URL, and what the token may read.");
      else if (isFailure(error, "flaky")) this.lastFailure = "GraphQL gives no usable answers.";
      else throw error;
      return undefined;
    }
  }
}
