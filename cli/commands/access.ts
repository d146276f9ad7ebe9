import type { Command } from "commander";
import { personCommand } from "./access/person.ts";
import { tokenCommand } from "./access/token.ts";
import { trustCommand } from "./access/trust.ts";

export function accessCommands(program: Command): void {
  tokenCommand(program);
  trustCommand(program);
  personCommand(program);
}
