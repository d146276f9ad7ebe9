import { difference, uniq } from "es-toolkit";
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

function needsOf({ kind, name, after }: Change): string {
  return clipped(`${kind.startsWith("engine") ? "OpenTofu or Terraform" : name} ${after}`, CONSTRAINT_LENGTH);
}

function someOf(needs: string[]): string {
  const more = needs.length - CONSTRAINTS_NAMED;
  return [...needs.slice(0, CONSTRAINTS_NAMED), ...(more > 0 ? [`${more} more`] : [])].join(" and ");
}

function aboutConstraints(narrowed: Change[]): (string | false)[] {
  const ofRoot = narrowed.filter(({ folder }) => folder === "").map(needsOf);
  const others = difference(uniq(narrowed.map(needsOf)), ofRoot);
  return [
    ofRoot.length > 0 && `It now needs ${someOf(ofRoot)}.`,
    others.length > 0 && `Submodules now need ${someOf(others)}.`,
  ];
}

/** The answer in plain words, for a page and a terminal. */
export function verdictOf(comparison: Comparison, kind: "module" | "provider"): Verdict {
  const { from, to, complete, changes } = comparison;
  if (from === to) return { tone: "info", headline: `Both versions are ${to}.`, sentences: ["Choose two to compare."] };
  const broken = changes.filter((one) => one.breaking);
  const [breaking, review] = [broken.length, changes.filter((one) => one.review).length];
  const isOnlyConstraints = complete && breaking > 0 && broken.every(isConstraint);
  // A provider mostly breaks by its arguments, so its docs' pages cannot show that nothing does.
  const none = kind === "provider" ? "No resource or data source is removed" : "No breaking change";
  const total = breaking > 0 ? counted(breaking, "breaking change") : none;
  const isClear = complete && breaking + review === 0 && !(kind === "provider" && comparison.step === "major");
  const found = isOnlyConstraints ? "Only narrower version constraints break" : total;
  const sentences = [
    ...(isOnlyConstraints ? aboutConstraints(broken) : []),
    aboutStep(comparison),
    !isOnlyConstraints && aboutFolders(comparison),
    review > 0 && `${counted(review, breaking > 0 ? "other change" : "change")} may alter your plan.`,
    breaking > 0 && !complete && "The comparison is incomplete, so there may be more.",
    kind === "provider"
      ? "This goes by which pages the docs have. Arguments are not compared."
      : "This goes by what the module declares, so read the plan too.",
  ];
  return {
    tone: breaking > 0 && !isOnlyConstraints ? "failed" : isClear ? "passed" : "warning",
    headline:
      breaking > 0 || complete
        ? `${found} from ${from} to ${to}.`
        : `The comparison of ${from} with ${to} is incomplete, so it cannot say that nothing breaks.`,
    sentences: sentences.flatMap((sentence) => sentence || []),
  };
}
