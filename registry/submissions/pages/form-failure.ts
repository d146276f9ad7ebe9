import { RegistryError } from "../../domain/errors.ts";

export type FormFailure = Pick<RegistryError, "code" | "status" | "message" | "next">;

/** For `catch`: an expected failure is shown on the form that caused it. */
export function failureOf(error: unknown): FormFailure {
  if (!(error instanceof RegistryError)) throw error;
  const { code, status, message, next } = error;
  return { code, status, message, next };
}
