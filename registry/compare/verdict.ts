import { uniq } from "es-toolkit";
import { clipped } from "../domain/errors.ts";
import { counted, type Tone } from "../web/parts.tsx";
import type { Change, Comparison, Effect } from "./comparison.ts";

const CONSTRAINTS_NAMED = 4;
const CONSTRAINT_LENGTH = 80;

export const EFFECT_HEADINGS: Record<Effect, string> = {
  breaking: "Breaking changes",
  review: "Changes to review",
  safe: "Other changes",
};

export interface Verdict {
  tone: Tone;
  headline: string;
  sentences: string[];
}

function aboutStep({ step, breaking, hidden_breaking, from }: Comparison): string | undefined {
  if (step === "downgrade") return "This is a downgrade.";
  if (hidden_breaking) return `This is only a ${step} release, whose number promises that nothing breaks.`;
  const isEarly = breaking && from.startsWith("0.") && (step === "minor" || step === "patch");
  return isEarly ? `Before 1.0.0, a ${step} release like this one may break.` : undefined;
}

function aboutFolders({ changes }: Comparison): string | undefined {
  const breaking = changes.filter((change) => change.breaking);
  const inRoot = breaking.filter(({ folder }) => folder === "").length;
  if (inRoot === breaking.length) return undefined;
  const where = inRoot === 0 ? "That is all in submodules." : `The root module has ${inRoot}, and submodules the rest.`;
  const destroys = breaking.some(({ folder, kind }) => folder !== "" && /^(resource|module-call)-/.test(kind));
  return destroys ? `${where} What a submodule destroys is also destroyed for a module that calls it.` : where;
}

const isConstraint = ({ kind }: Change): boolean => kind.endsWith("-constraint-changed");

/** The narrowed constraints of the root module, or else those of the submodules. */
function aboutConstraints(narrowed: Change[]): string {
  const inRoot = narrowed.filter(({ folder }) => folder === "");
  const needs = uniq(
    (inRoot.length > 0 ? inRoot : narrowed).map(({ kind, name, after }) =>
      clipped(`${kind.startsWith("engine") ? "OpenTofu or Terraform" : name} ${after}`, CONSTRAINT_LENGTH),
    ),
  );
  const more = needs.length > CONSTRAINTS_NAMED ? [`${needs.length - CONSTRAINTS_NAMED} more`] : [];
  const named = [...needs.slice(0, CONSTRAINTS_NAMED), ...more].join(" and ");
  return `${inRoot.length > 0 ? "It now needs" : "Submodules now need"} ${named}.`;
}

/** The answer in plain words, for a page and a terminal. */
export function verdictOf(comparison: Comparison, kind: "module" | "provider"): Verdict {
  const { from, to, complete, changes } = comparison;
  if (from === to) return { tone: "info", headline: `Both versions are ${to}.`, sentences: ["Choose two to compare."] };
  const broken = changes.filter((one) => one.breaking);
  const [breaking, review] = [broken.length, changes.filter((one) => one.review).length];
  const isOnlyConstraints = complete && breaking > 0 && broken.every(isConstraint);
  const total = breaking > 0 ? counted(breaking, "breaking change") : "No breaking change";
  const found = isOnlyConstraints ? "Only narrower version constraints break" : total;
  const sentences = [
    isOnlyConstraints && aboutConstraints(broken),
    aboutStep(comparison),
    !isOnlyConstraints && aboutFolders(comparison),
    review > 0 && `${counted(review, breaking > 0 ? "other change" : "change")} may alter your plan.`,
    breaking > 0 && !complete && "The comparison is incomplete, so there may be more.",
    kind === "provider"
      ? "This goes by which pages the docs have. Arguments are not compared."
      : "This goes by what the module declares, so read the plan too.",
  ];
  return {
    tone: breaking > 0 && !isOnlyConstraints ? "failed" : complete && breaking + review === 0 ? "passed" : "warning",
    headline:
      breaking > 0 || complete
        ? `${found} from ${from} to ${to}.`
        : `The comparison of ${from} with ${to} is incomplete, so it cannot say that nothing breaks.`,
    sentences: sentences.flatMap((sentence) => sentence || []),
  };
}
