import { type ApiError, readJsonBody, refusalIn } from "../../registry/client/api-client.ts";
import { messageOf, quoted } from "../../registry/domain/errors.ts";
import type { Host } from "../../registry/domain/host.ts";
import { failed, passed, type Step, warning } from "../../registry/domain/steps.ts";
import { RemoteError, type RemoteFailure } from "../../registry/net/remote.ts";
import type { Outbound } from "../../registry/ports/outbound.ts";
import type { ClientSettings, Credential } from "../net/client-settings.ts";
import { Connections } from "../net/connections.ts";
import { networkFault } from "../net/network-faults.ts";
import { explainDenial } from "./credentials.ts";

export const OTHER_SITE = "A sign-in proxy or another site answers there: let clients through to the registry.";

const FILE_REMEDIES: Partial<Record<RemoteFailure, string>> = {
  denied:
    "Clients never send a token for files. The URL must be public or signed: exempt it from any sign-in proxy, and keep its query.",
  missing: "The registry lists a file that is not there. Ask its operator to restore it, or to run `audit`.",
};

export class StepFailure extends Error {
  constructor(readonly step: Step) {
    super(step.detail);
  }
}

/** A sentence that quotes a registry's refusal, if there is one. */
export function quoteRefusal(refusal: ApiError["refusal"]): string {
  return refusal ? ` It says: ${refusal.message.slice(0, 500).replace(/\.?$/, ".")}` : "";
}

/** One run of `doctor`. It remembers the latest exchange, which says more than a client's error does. */
export class Diagnosis {
  /** Without NODE_EXTRA_CA_CERTS, which tofu does not read. */
  readonly fetch = new Connections().fetch;
  credential?: Credential;
  /** Undefined until discovery has answered. */
  offersLogin?: boolean;
  latest: { url?: URL; headers?: Headers; error?: unknown; refusal?: ApiError["refusal"] } = {};

  constructor(
    readonly host: Host,
    readonly settings: ClientSettings,
    readonly show: (step: Step) => void,
  ) {}

  readonly outbound: Outbound = async (url, { headers, signal }) => {
    this.latest = { url };
    const response = await this.fetch(url, { headers, signal, redirect: "manual" }).catch((error: unknown) => {
      this.latest.error = error;
      throw error;
    });
    const json = response.status >= 400 ? await readJsonBody(response).catch(() => undefined) : undefined;
    this.latest = { url, headers: response.headers, refusal: refusalIn(json) };
    return response;
  };

  pass(name: string, detail: string): void {
    this.show(passed(name, detail));
  }

  warn(name: string, detail: string): void {
    this.show(warning(name, detail));
  }

  /** Ends the run, where a client would. */
  fail(name: string, detail: string): never {
    throw new StepFailure(failed(name, detail));
  }

  /** What the latest request was answered. */
  #answer({ httpStatus }: RemoteError): string {
    const { url, refusal } = this.latest;
    return `${url?.origin}${url?.pathname} answered ${httpStatus}.${quoteRefusal(refusal)}`;
  }

  #explain(step: string, error: unknown): never {
    if (error instanceof StepFailure) throw error;
    if (!(error instanceof RemoteError)) this.fail(step, messageOf(error));
    if (error.failure === "denied") this.fail("credentials", `${this.#answer(error)} ${explainDenial(this)}`);
    const { url, headers } = this.latest;
    if (error.failure === "unreachable" && url) {
      const fault = networkFault(this.latest.error ?? error, url);
      const isElsewhere = step !== "discovery" && url.host !== this.host;
      const cause = isElsewhere
        ? ` Clients are sent there from ${this.host}: if that is wrong, correct its --public-url, or the host block.`
        : "";
      this.fail(step === "discovery" ? fault.step : step, fault.detail + cause);
    }
    if (error.failure === "malformed" && headers?.get("content-type")?.includes("html")) {
      this.fail(step, `${quoted(`${url?.origin}${url?.pathname}`)} is a web page, not JSON. ${OTHER_SITE}`);
    }
    if (error.httpStatus === undefined) this.fail(step, error.message);
    const remedy =
      error.httpStatus === 429
        ? "Wait, and try again."
        : "Check the log of the registry, and of any proxy in front of it.";
    this.fail(step, `${this.#answer(error)} ${remedy}`);
  }

  /** For a request to the registry, which carries the token. */
  ask<T>(step: string, request: Promise<T>): Promise<T> {
    return request.catch((error: unknown) => this.#explain(step, error));
  }

  /** For a file that the registry links to. */
  download<T>(step: string, request: Promise<T>): Promise<T> {
    return request.catch((error: unknown) => {
      const remedy = error instanceof RemoteError && FILE_REMEDIES[error.failure];
      return remedy ? this.fail(step, `${this.#answer(error)} ${remedy}`) : this.#explain(step, error);
    });
  }
}
