import type { AdminOptions } from "../../../node/administration.ts";
import { output } from "../../../node/output.ts";
import type { Administration, Outlasting } from "../../../registry/auth/administration.ts";

export async function administer<T>(flags: AdminOptions, work: (admin: Administration) => Promise<T>): Promise<T> {
  return (await import("../../../node/administration.ts")).administer(flags, work);
}

export function describeMaker({ made_by, outlasts_maker }: { made_by?: string; outlasts_maker?: true }): string[] {
  return made_by ? [`made by ${made_by}${outlasts_maker ? ", who is no longer its admin" : ""}`] : [];
}

export function warnOfOutlasting({ outlasting }: Outlasting): void {
  if (!outlasting) return;
  output.warn(
    `These still work, though whoever made them is no longer their admin: ${outlasting.join(", ")}. Check them, and use \`token rotate\`, \`token revoke\` or \`trust remove\`.`,
    { outlasting },
  );
}
