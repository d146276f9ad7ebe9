import { type Address, formatAddress } from "../registry/domain/address.ts";
import { type Environment, jsonLines, type Started } from "../testkit/processes.ts";
import { PROGRAM, urlWhenReady } from "../testkit/program.ts";
import { peakMegabytesOf, REPORTING_USAGE } from "../testkit/usage.ts";
import type { Host } from "./hosts.ts";
import type { HostLinks } from "./judge-links.ts";
import { withWholeText } from "./read-page.ts";
import type { Session } from "./session.ts";
import type { Part } from "./subject.ts";

/** The built program, with a data folder of its own. */
export class Registry {
  /** Empty until `serve` is ready. */
  url = "";
  hostLinks: HostLinks | undefined;
  readonly #session: Session;
  readonly #data: string;
  readonly #env: Environment;
  #server: Started | undefined;
  #megabytes = 0;

  constructor(session: Session, host: Host) {
    this.#session = session;
    this.#data = session.folder("data");
    this.#env = { ...host.env, TOFU_REGISTRY_DATA: this.#data };
  }

  /** Returns what the crawl warned of, but for a module's refused versions, which tofu judges. */
  async crawl(address: Address, repository: string, part?: Part): Promise<string[]> {
    const where = part ? ["--directory", part.directory, "--tag-prefix", part.tagPrefix] : [];
    const added = await this.#run(["add", repository, "--address", formatAddress(address), ...where]);
    const lines = jsonLines(added + (await this.#run(["crawl", "--docs"])));
    const warnings = lines.filter(({ level }) => level === "WARN" || level === "ERROR");
    return warnings
      .filter(({ action }) => address.kind === "provider" || action !== "version-refused")
      .map(({ msg }) => msg);
  }

  async serve(): Promise<void> {
    const server = this.#session.start(process.execPath, [PROGRAM, "serve", "--port", "0"], { env: this.#env });
    this.#server = server;
    this.url = await this.#session.timed(() => urlWhenReady(server));
  }

  async publish(folder: string, address: string, version: string): Promise<void> {
    const [token] = (await this.#run(["token", "create", "trial", "--scope", "publish"])).split("\n");
    const flags = ["--registry", this.url, "--address", address, "--version", version, "--public"];
    await this.#run(["publish", "module", folder, ...flags], { TOFU_REGISTRY_TOKEN: token });
  }

  /** The body of an answer that must have status 200. */
  get(path: string): Promise<string> {
    return this.#session.timed(async () => {
      const response = await fetch(this.url + path, { redirect: "manual" });
      const text = await response.text();
      if (response.status !== 200) throw new Error(`It answers ${response.status}.`);
      return text;
    });
  }

  /** Opens a page, and records what `judge` finds wrong with it. */
  checkPage(path: string, judge: (html: string) => string[] | Promise<string[]>): Promise<void> {
    return this.#session.check(path, async () => {
      this.#session.pages++;
      const html = await withWholeText((page) =>
        this.get(page === 1 ? path : `${path}${path.includes("?") ? "&" : "?"}page=${page}`),
      );
      return [...(await judge(html)), ...((await this.hostLinks?.problemsIn(html)) ?? [])];
    });
  }

  /** Of the largest process so far. */
  peakMegabytes(): number {
    return Math.max(this.#megabytes, this.#server && this.#isServing() ? peakMegabytesOf(this.#server) : 0);
  }

  /** What the server has logged as an error. Throws if it has ended. */
  serverErrors(): string[] {
    if (!this.#isServing()) throw new Error(`The server has ended: ${this.#server?.output()}`);
    return jsonLines(this.#server?.output() ?? "").flatMap(({ level, msg }) => (level === "ERROR" ? msg : []));
  }

  #isServing(): boolean {
    return this.#server?.child.exitCode === null && this.#server.child.signalCode === null;
  }

  async #run(args: string[], env?: Environment): Promise<string> {
    const options = { env: { ...this.#env, ...env } };
    const output = await this.#session.run(process.execPath, [...REPORTING_USAGE, PROGRAM, ...args], options);
    this.#megabytes = Math.max(this.#megabytes, jsonLines(output).at(-1).megabytes);
    return output;
  }
}
