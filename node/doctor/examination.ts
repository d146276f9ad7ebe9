import { decodeText, readAll } from "../../registry/domain/bytes.ts";
import { messageOf, quoted } from "../../registry/domain/errors.ts";
import type { Host } from "../../registry/domain/host.ts";
import { KIB } from "../../registry/domain/limits.ts";
import { failed, passed, type Step, warning } from "../../registry/domain/steps.ts";
import { RemoteError } from "../../registry/net/remote.ts";
import type { Outbound } from "../../registry/ports/outbound.ts";
import type { ClientSettings, Credential } from "../net/client-settings.ts";
import { networkFault } from "../net/network-faults.ts";
import { clientOutbound } from "../net/service-client.ts";

/** Ends the walk, where a client would. */
export class Diagnosis extends Error {
  readonly step: Step;

  constructor(name: string, detail: string) {
    super(detail);
    this.step = failed(name, detail);
  }
}

/** The explanation in a registry's error body, if it has one. */
async function explanationIn({ body }: Response): Promise<{ explanation: string; code?: unknown }> {
  try {
    const { errors, code } = JSON.parse(decodeText(await readAll(body as ReadableStream, 64 * KIB, "It")));
    const [said] = errors;
    return {
      code,
      explanation: typeof said === "string" ? ` It says: ${said.slice(0, 500).replace(/\.?$/, ".")}` : "",
    };
  } catch {
    return { explanation: "" };
  }
}

/** One run of `doctor`. It remembers the latest exchange, which says more than a client's error does. */
export class Examination {
  readonly host: Host;
  readonly settings: ClientSettings;
  readonly #show: (step: Step) => void;
  readonly #send = clientOutbound();
  credential?: Credential;
  /** Undefined until discovery has answered. */
  offersLogin?: boolean;
  latest: { url?: URL; headers?: Headers; error?: unknown; explanation?: string; code?: unknown } = {};

  constructor(host: Host, settings: ClientSettings, show: (step: Step) => void) {
    this.host = host;
    this.settings = settings;
    this.#show = show;
  }

  readonly outbound: Outbound = async (url, request) => {
    this.latest = { url };
    const response = await this.#send(url, request).catch((error: unknown) => {
      this.latest.error = error;
      throw error;
    });
    this.latest = {
      url,
      headers: response.headers,
      ...(response.status >= 400 ? await explanationIn(response) : { explanation: "" }),
    };
    return response;
  };

  pass(name: string, detail: string): void {
    this.#show(passed(name, detail));
  }

  warn(name: string, detail: string): void {
    this.#show(warning(name, detail));
  }

  /** What the latest request was answered. */
  answer({ httpStatus }: RemoteError): string {
    const { url, explanation } = this.latest;
    return `${url?.origin}${url?.pathname} answered ${httpStatus}.${explanation}`;
  }

  diagnosisOf(step: string, error: unknown): Diagnosis {
    if (error instanceof Diagnosis) return error;
    if (!(error instanceof RemoteError)) return new Diagnosis(step, messageOf(error));
    const { url, headers } = this.latest;
    if (error.failure === "unreachable" && url) {
      const fault = networkFault(this.latest.error ?? error, url);
      const isElsewhere = step !== "discovery" && url.host !== this.host;
      const cause = isElsewhere
        ? ` Clients are sent there from ${this.host}: if that is wrong, correct its --public-url, or the host block.`
        : "";
      return new Diagnosis(step === "discovery" ? fault.step : step, fault.detail + cause);
    }
    if (error.failure === "malformed" && headers?.get("content-type")?.includes("html")) {
      return new Diagnosis(
        step,
        `${quoted(`${url?.origin}${url?.pathname}`)} is a web page, not JSON. A sign-in proxy or another site answers there: let clients through to the registry.`,
      );
    }
    if (error.httpStatus === undefined) return new Diagnosis(step, error.message);
    const remedy =
      error.httpStatus === 429
        ? "Wait, and try again."
        : "Check the log of the registry, and of any proxy in front of it.";
    return new Diagnosis(step, `${this.answer(error)} ${remedy}`);
  }

  async attempt<T>(step: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw this.diagnosisOf(step, error);
    }
  }

  /** For a file that the registry links to. */
  download<T>(step: string, work: () => Promise<T>): Promise<T> {
    return this.attempt(step, () =>
      work().catch((error: unknown) => {
        if (!(error instanceof RemoteError) || (error.failure !== "denied" && error.failure !== "missing")) throw error;
        const remedy =
          error.failure === "denied"
            ? "Clients never send a token for files. The URL must be public or signed: exempt it from any sign-in proxy, and keep its query."
            : "The registry lists a file that is not there. Ask its operator to restore it, or to run `audit`.";
        throw new Diagnosis(step, `${this.answer(error)} ${remedy}`);
      }),
    );
  }
}
