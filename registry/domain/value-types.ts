import { parseDuration } from "./time.ts";

/** How the text of a flag or a variable is read. */
export interface ValueType<T> {
  /** For the help, such as "duration". A switch has none. */
  placeholder?: string;
  /** Completes "It must be …". */
  expected: string;
  /** Undefined for bad text. It may throw a `RegistryError` that says more. */
  parse(text: string): T | undefined;
}

export function text(placeholder: string): ValueType<string> {
  return { placeholder, expected: "text", parse: (given) => given };
}

export const BOOLEAN: ValueType<boolean> = {
  expected: "true or false",
  parse: (given) => (/^(1|true|yes|on)$/i.test(given) ? true : /^(0|false|no|off)$/i.test(given) ? false : undefined),
};

/** In milliseconds. */
export const DURATION: ValueType<number> = {
  placeholder: "duration",
  expected: "a duration with its unit, such as 90s, 5m, 1h30m or 30d",
  parse: parseDuration,
};

export function wholeNumber(least: number, most: number, placeholder = "n"): ValueType<number> {
  return {
    placeholder,
    expected: `a whole number from ${least} to ${most}`,
    parse: (given) =>
      /^\d+$/.test(given.trim()) && Number(given) >= least && Number(given) <= most ? Number(given) : undefined,
  };
}

export function oneOf<T extends string>(placeholder: string, choices: readonly T[]): ValueType<T> {
  return {
    placeholder,
    expected: `one of ${choices.join(", ")}`,
    parse: (given) => choices.find((choice) => choice === given.toLowerCase()),
  };
}

/** Without a final slash. */
export const BASE_URL: ValueType<string> = {
  placeholder: "url",
  expected: "an http or https URL without credentials, such as https://registry.example.com",
  parse(given) {
    const url = URL.canParse(given) ? new URL(given) : undefined;
    const isPlain = url && /^https?:$/.test(url.protocol) && !url.search && !url.hash && !url.username && !url.password;
    return isPlain ? url.href.replace(/\/+$/, "") : undefined;
  },
};

/** In bytes. */
export const SIZE: ValueType<number> = {
  placeholder: "size",
  expected: "a size with its unit, such as 500MiB or 20GB",
  parse(given) {
    const [, count, prefix = "", binary] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?)b?|b)$/i.exec(given.trim()) ?? [];
    if (!count) return given.trim() === "0" ? 0 : undefined;
    const power = prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0;
    return Math.floor(Number(count) * (binary ? 1024 : 1000) ** power);
  },
};
