import { output } from "../../../node/output.ts";
import type { Outlasting } from "../../../registry/admin/operations/access.ts";

export function describeMaker({ made_by, outlasts_maker }: { made_by?: string; outlasts_maker?: true }): string[] {
  return made_by ? [`made by ${made_by}${outlasts_maker ? ", who is no longer its admin" : ""}`] : [];
}

export function warnOfOutlasting({ outlasting }: Outlasting): void {
  if (!outlasting) return;
  output.warn(
    `These still work, though whoever made them is no longer their admin: ${outlasting.join(", ")}. Check them, and use \`token rotate\`, \`token revoke\`, \`trust remove\` or \`notify remove\`.`,
    { outlasting },
  );
}
