import type { NextStep } from "./next-step.ts";

/** Every error that a caller can be shown, with the HTTP status it maps to. */
const STATUS_OF = {
  "invalid-input": 400,
  unauthenticated: 401,
  forbidden: 403,
  "not-found": 404,
  "method-not-allowed": 405,
  "request-timeout": 408,
  conflict: 409,
  "too-large": 413,
  "range-not-satisfiable": 416,
  "invalid-file": 422,
  "rate-limited": 429,
  internal: 500,
  "upstream-unavailable": 502,
  "not-ready": 503,
} as const;

export type ErrorCode = keyof typeof STATUS_OF;

export function isErrorCode(text: string | undefined): text is ErrorCode {
  return Object.hasOwn(STATUS_OF, text ?? "");
}

/** An expected failure. Its message names the cause and the remedy, and is safe to show. */
export class RegistryError extends Error {
  readonly code: ErrorCode;
  /** In seconds. */
  readonly retryAfter: number | undefined;
  /** The steps that the message names, besides those that follow from the code. */
  readonly next: readonly NextStep[];

  constructor(
    code: ErrorCode,
    message: string,
    options?: ErrorOptions & { retryAfter?: number; next?: readonly NextStep[] },
  ) {
    super(message, options);
    this.code = code;
    this.retryAfter = options?.retryAfter;
    this.next = options?.next ?? [];
  }

  get status(): (typeof STATUS_OF)[ErrorCode] {
    return STATUS_OF[this.code];
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A text of at most `length` characters, and an ellipsis if it had more. */
export function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/** Quotes someone else's text for a message: one line, of bounded length. */
export function quoted(text: string): string {
  return JSON.stringify(clipped(text, 120));
}

/** The result, or undefined if the work throws. For errors that say nothing of use, or that may quote a secret. */
export function unlessThrown<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
