import { createInterface } from "node:readline";
import { output } from "./output.ts";

/** Whether a person is there to answer. */
export const canAsk = (): boolean => process.stdout.isTTY === true && process.stdin.isTTY === true;

/** Only yes is yes: the end of the input is no. */
export async function confirm(question: string): Promise<boolean> {
  output.info(`${question} Type yes to go on.`);
  for await (const line of createInterface({ input: process.stdin })) return /^y(es)?$/i.test(line.trim());
  return false;
}
