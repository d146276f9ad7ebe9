import { MultiBar } from "cli-progress";
import type { Step } from "../registry/domain/steps.ts";
import type { Log, LogFields, Progress } from "../registry/ports/runtime.ts";

type Level = "INFO" | "WARN" | "ERROR";

const PROGRESS_LINE_EVERY = 10_000;
const MARKS: Record<Step["outcome"], string> = { passed: "ok  ", warning: "warn", failed: "FAIL" };
const LEVELS: Record<Step["outcome"], Level> = { passed: "INFO", warning: "WARN", failed: "ERROR" };

/** Text from repositories must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, "\ufffd");
}

/** Readable lines and a progress bar on a terminal, JSON lines on a pipe. */
class Output implements Log {
  readonly isTerminal = process.stdout.isTTY === true;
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
  result(value: unknown, text: () => string, json = !this.isTerminal): void {
    this.isEssential = true;
    this.report(value, text, json);
  }

  /** The same for what a command has done. */
  report(value: unknown, text: () => string, json = !this.isTerminal): void {
    process.stdout.write(`${json ? JSON.stringify(value) : printable(text())}\n`);
  }

  /** An answer that is the same text for a person and a program. */
  text(answer: string): void {
    this.result(answer, () => answer, false);
  }

  /** An answer of one line for each item. Only a person is told that there is none. */
  list<T>(items: readonly T[], text: (item: T) => string, whenEmpty: string): void {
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
    const format = `${label} {bar} {value}/{total}`;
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
      stream.write(`${JSON.stringify({ time: new Date().toISOString(), level, msg: message, ...fields })}\n`);
      return;
    }
    const trace = fields?.stack ?? fields?.error;
    const prefix = { INFO: "", WARN: "warning: ", ERROR: "error: " }[level];
    const line = `${printable(prefix + message + (trace ? `\n${trace}` : ""))}\n`;
    if (this.#bars) this.#bars.log(line);
    else stream.write(line);
  }
}

export const output = new Output();
