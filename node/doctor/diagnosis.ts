import { messageOf, quoted } from "../../registry/domain/errors.ts";
import type { Host } from "../../registry/domain/host.ts";
import { failed, passed, type Step, warning } from "../../registry/domain/steps.ts";
import { RemoteError, type RemoteFailure } from "../../registry/net/remote.ts";
import type { Outbound } from "../../registry/ports/outbound.ts";
import { type ApiError, readJsonBody, refusalIn } from "../net/api-client.ts";
import type { ClientSettings, Credential } from "../net/client-settings.ts";
import { Connections } from "../net/connections.ts";
import { networkFault } from "../net/network-faults.ts";
import { explainDenial } from "./credentials.ts";

export const OTHER_SITE = "A sign-in proxy or another site answers there: let clients through to the registry.";

/** These fetch files that the registry links to. The other steps ask the registry itself, with the token. */
const FILE_STEPS = ["checksums", "signature", "download"];
const FILE_REMEDIES: Partial<Record<RemoteFailure, string>> = {
  denied:
    "Clients never send a token for files. The URL must be public or signed: exempt it from any sign-in proxy, and keep its query.",
  missing: "The registry lists a file that is not there. Ask its operator to restore it, or to run `audit`.",
};

/** A sentence that quotes a registry's refusal, if there is one. */
export function quoteRefusal(refusal: ApiError["refusal"]): string {
  return refusal ? ` It says: ${refusal.message.slice(0, 500).replace(/\.?$/, ".")}` : "";
}

/** One run of `doctor`. It remembers the latest exchange, which says more than a client's error does. */
export class Diagnosis {
  /** Without NODE_EXTRA_CA_CERTS, which tofu does not read. */
  readonly fetch = new Connections().fetch;
  /** The step under way. An error ends the run there, as it would a client's. */
  step = "configuration";
  credential?: Credential;
  /** Where discovery says that the registry is. */
  servicesHost?: string;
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

  pass(detail: string): void {
    this.show(passed(this.step, detail));
  }

  warn(detail: string): void {
    this.show(warning(this.step, detail));
  }

  /** What the latest request was answered. */
  #answer({ httpStatus }: RemoteError): string {
    const { url, refusal } = this.latest;
    return `${url?.origin}${url?.pathname} answered ${httpStatus}.${quoteRefusal(refusal)}`;
  }

  /** The failed step for the error that ended the run. */
  explain(error: unknown): Step {
    const { step } = this;
    if (!(error instanceof RemoteError)) return failed(step, messageOf(error));
    const fileRemedy = FILE_STEPS.includes(step) && FILE_REMEDIES[error.failure];
    if (fileRemedy) {
      const host = this.latest.url?.host;
      const isElsewhere = host !== this.host && host !== this.servicesHost;
      const cause = ` The file is on ${host}, where the registry's token does not apply. If that is a code host and the repository is private, the operator must make the namespace private, so that the registry serves its own copy.`;
      return failed(step, `${this.#answer(error)} ${fileRemedy}${isElsewhere ? cause : ""}`);
    }
    if (error.failure === "denied") return failed("credentials", `${this.#answer(error)} ${explainDenial(this)}`);
    const { url, headers } = this.latest;
    if (error.failure === "unreachable" && url) {
      const fault = networkFault(this.latest.error ?? error, url);
      if (step === "discovery") return failed(fault.step, fault.detail);
      const cause = ` Clients are sent there from ${this.host}: if that is wrong, correct its --public-url, or the host block.`;
      return failed(step, fault.detail + (url.host === this.host ? "" : cause));
    }
    if (error.failure === "malformed" && headers?.get("content-type")?.includes("html"))
      return failed(step, `${quoted(`${url?.origin}${url?.pathname}`)} is a web page, not JSON. ${OTHER_SITE}`);
    if (error.httpStatus === undefined) return failed(step, error.message);
    if (error.httpStatus === 429) return failed(step, `${this.#answer(error)} Wait, and try again.`);
    return failed(step, `${this.#answer(error)} Check the log of the registry, and of any proxy in front of it.`);
  }
}
