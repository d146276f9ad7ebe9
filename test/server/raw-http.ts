import { once } from "node:events";
import { connect } from "node:net";
import { onTestFinished } from "vitest";

/** The head of a request, as given. `fetch` would correct or refuse an odd one. */
export function headOf(method: string, target: string, headers: Record<string, string | number> = {}) {
  const lines = Object.entries({ host: "127.0.0.1", ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  return `${method} ${target} HTTP/1.1\r\n${lines.join("")}\r\n`;
}

/** A connection to a server of the test's own. `received` is all that it sent, once either side has closed. */
export async function openConnection(url: string) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  let text = "";
  socket.on("error", () => undefined).on("data", (chunk) => (text += chunk.toString("latin1")));
  const received = new Promise<string>((resolve) => socket.on("close", () => resolve(text)));
  await once(socket, "connect");
  return { socket, received };
}

/** Sends everything over one connection, and returns the status of each answer. The last request must close it. */
export async function statusesOf(url: string, ...parts: (string | Uint8Array)[]) {
  const { socket, received } = await openConnection(url);
  for (const part of parts) socket.write(part);
  return [...(await received).matchAll(/HTTP\/1\.1 (\d{3}) /g)].map(([, status]) => Number(status));
}

/** The lines of a server's output that tell of a fault of its own, or that did not go through its log. */
export function faultsIn(output: string) {
  return output.split("\n").filter((line) => /^[^{]|"level":"ERROR"|could not be updated/.test(line));
}
