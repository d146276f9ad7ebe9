import { describeUrl, SourceError } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { type Consume, type HostRequest, Transport } from "../transport.ts";
import { storedFileAt } from "./stored-file.ts";

/** To a stranger, GitLab says of a project that is gone or hidden only that they should sign in. */
function hiddenFromClients(url: string): SourceError {
  return new SourceError("missing", `${describeUrl(url)} cannot be downloaded without signing in.`);
}

export class GitLabTransport extends Transport {
  protected override exchangeOf(request: HostRequest): Exchange {
    const exchange = super.exchangeOf(request);
    const checkRedirect = (url: URL): void => {
      if (this.#asksAsClient(request) && url.origin + url.pathname === `${this.session.source.url}/users/sign_in`)
        throw hiddenFromClients(request.url);
      exchange.checkRedirect?.(url);
    };
    return { ...exchange, checkRedirect };
  }

  protected override async checkStatus<T>(request: HostRequest, response: Response, consume: Consume<T>): Promise<T> {
    if (request.resource === "api") this.session.spent.restRequests++;
    // A proxy's refusal is no JSON, and proves nothing.
    const isRefused = [401, 403].includes(response.status) && response.headers.get("content-type")?.includes("json");
    if (isRefused && this.#asksAsClient(request)) throw hiddenFromClients(request.url);
    return super.checkStatus(request, response, consume);
  }

  #asksAsClient({ auth, url }: HostRequest): boolean {
    return auth === undefined && storedFileAt(this.session.source.url, url) !== undefined;
  }
}
