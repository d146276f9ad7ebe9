import * as z from "zod";
/** One named step of a check. The command line, the API and the pages each render the same list. */
export const stepSchema = z.object({
  name: z.string(),
  outcome: z.enum(["passed", "warning", "failed"]),
  detail: z.string(),
});
export type Step = z.infer<typeof stepSchema>;

export const passed = (name: string, detail: string): Step => ({ name, outcome: "passed", detail });
export const warning = (name: string, detail: string): Step => ({ name, outcome: "warning", detail });
export const failed = (name: string, detail: string): Step => ({ name, outcome: "failed", detail });

export function hasFailed(steps: readonly Step[]): boolean {
  return steps.some(({ outcome }) => outcome === "failed");
}
