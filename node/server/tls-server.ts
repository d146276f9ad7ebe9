import type { RequestListener, Server } from "node:http";
import { createServer } from "node:https";
import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { SECOND } from "../../registry/domain/time.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import { output } from "../output.ts";
import { readTextFile } from "../read-input.ts";

const LOOK_EVERY = 2 * SECOND;

/** An HTTPS server, and the job that takes up a renewed certificate. */
export function createTlsServer(certFile: string, keyFile: string, listener: RequestListener): [Server, BackgroundJob] {
  const server = createServer(listener);
  let inUse = "";
  function load(): boolean {
    const [cert, key] = [readTextFile(certFile, "The TLS certificate"), readTextFile(keyFile, "The TLS key")];
    if (inUse && cert + key === inUse) return false;
    try {
      // Node takes an empty text for none, and would then fail every handshake.
      if (!cert || !key) throw new Error("one is empty");
      server.setSecureContext({ cert, key });
    } catch (error) {
      throw new RegistryError(
        "invalid-file",
        `The TLS files are unusable (${messageOf(error)}). Give a PEM certificate and its unencrypted key.`,
      );
    }
    inUse = cert + key;
    return true;
  }
  load();

  const step = async (): Promise<number> => {
    if (load()) output.info("The new TLS certificate is in use.");
    return LOOK_EVERY;
  };
  return [server, { failure: "The earlier TLS files stay in use", restAfterFailure: LOOK_EVERY, step }];
}
