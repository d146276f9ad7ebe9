import { MultiBar } from "cli-progress";
import { printable } from "../registry/domain/printable.ts";
import type { Step } from "../registry/domain/steps.ts";
import type { Log, LogFields, Progress } from "../registry/ports/runtime.ts";

type Level = "INFO" | "WARN" | "ERROR";

const PROGRESS_LINE_EVERY = 10_000;
const MARKS: Record<Step["outcome"], string> = { passed: "ok  ", warning: "warn", failed: "FAIL" };
const LEVELS: Record<Step["outcome"], Level> = { passed: "INFO", warning: "WARN", failed: "ERROR" };

/** A string is one line, whatever it holds, so that nobody's text can pass for a line of ours. */
export type Lines = string | readonly string[];

/** All that the program prints goes through this. */
export function printed(lines: Lines): string {
  return (typeof lines === "string" ? [lines] : lines).map((line) => `${printable(line)}\n`).join("");
}

/** Readable lines and a progress bar on a terminal, JSON lines on a pipe. */
class Output implements Log {
  /** False with --json too. */
  isTerminal = process.stdout.isTTY === true;
  /** The public registry's tools write their errors to standard output too. */
  errorStream: NodeJS.WriteStream = process.stderr;
  /** Whether the command is run for what it prints, and so fails if that is lost. */
  isEssential = false;
  #bars: MultiBar | undefined;

  info(message: string, fields?: LogFields): void {
    this.#write("INFO", message, fields);
  }

  warn(message: string, fields?: LogFields): void {
    this.#write("WARN", message, fields);
  }

  error(message: string, fields?: LogFields): void {
    this.#write("ERROR", message, fields);
  }

  /** A command's answer: text for a person, or one JSON line for a program. */
  result(value: unknown, text: () => Lines, json = !this.isTerminal): void {
    this.isEssential = true;
    this.report(value, text, json);
  }

  /** The same for what a command has done. */
  report(value: unknown, text: () => Lines, json = !this.isTerminal): void {
    process.stdout.write(printed(json ? JSON.stringify(value) : text()));
  }

  /** An answer that is the same text for a person and a program. */
  text(answer: Lines): void {
    this.result(answer, () => answer, false);
  }

  /** For lines that have been through `printed`. Resolves once standard output has taken them. */
  forward(lines: Uint8Array): Promise<void> {
    return new Promise((resolve, reject) =>
      process.stdout.write(lines, (error) => (error ? reject(error) : resolve())),
    );
  }

  /** Advice that only a person is given, apart from the answer. */
  hint(lines: Lines): void {
    if (this.isTerminal) process.stderr.write(printed(lines));
  }

  /** An answer of one line for each item. Only a person is told that there is none. */
  list<T>(items: readonly T[], text: (item: T) => Lines, whenEmpty: string): void {
    for (const item of items) this.result(item, () => text(item));
    if (items.length === 0 && this.isTerminal) this.info(whenEmpty);
  }

  steps(steps: readonly Step[]): void {
    for (const { name, outcome, detail } of steps) {
      const line = { time: new Date().toISOString(), level: LEVELS[outcome], msg: detail, step: name, outcome };
      this.report(line, () => `${MARKS[outcome]}  ${name.padEnd(16)} ${detail}`);
    }
  }

  /** Shows progress while the work runs. */
  async withProgress<T>(label: string, work: (progress: Progress) => Promise<T>): Promise<T> {
    if (!this.isTerminal) {
      let shownAt = Date.now();
      return work((done, total) => {
        if (Date.now() - shownAt < PROGRESS_LINE_EVERY) return;
        shownAt = Date.now();
        this.info(label, { done, total });
      });
    }
    const format = `${printable(label)} {bar} {value}/{total}`;
    const bars = new MultiBar({ stream: process.stdout, format, clearOnComplete: true, linewrap: true });
    const bar = bars.create(1, 0);
    this.#bars = bars;
    try {
      return await work((done, total) => {
        bar.setTotal(Math.max(total, 1));
        bar.update(done);
      });
    } finally {
      this.#bars = undefined;
      bars.update();
      bars.stop();
    }
  }

  #write(level: Level, message: string, fields?: LogFields): void {
    const stream = level === "ERROR" ? this.errorStream : process.stdout;
    if (!(level === "ERROR" ? stream.isTTY : this.isTerminal)) {
      stream.write(printed(JSON.stringify({ time: new Date().toISOString(), level, msg: message, ...fields })));
      return;
    }
    const trace = fields?.stack ?? fields?.error;
    const prefix = { INFO: "", WARN: "warning: ", ERROR: "error: " }[level];
    // A stack starts with the error's message, which stays one line.
    const text = printed([prefix + message, ...(trace ? String(trace).split(/\n(?= {4}at )/) : [])]);
    if (this.#bars) this.#bars.log(text);
    else stream.write(text);
  }
}

export const output = new Output();
