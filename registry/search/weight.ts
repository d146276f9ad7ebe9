import { hasAuthorKey, type PackageSummary } from "../domain/package-summary.ts";
import { addressWords } from "../domain/search-words.ts";
import { isPrerelease } from "../domain/version.ts";

/** Beyond this many packages, a namespace is no more prominent. */
export const LARGE_NAMESPACE = 64;
/** More versions than this say only that releasing is automated. */
const LONG_HISTORY = 150;
const SOME_HISTORY = 12;

export interface Signals extends Pick<PackageSummary, "address" | "kind" | "stars" | "trust"> {
  /** Those that install. */
  versions: readonly string[];
  namespaceSize: number;
  /** Whether the operator's aliases point at it, or give its namespace an owner. */
  isAliased: boolean;
  /** It is deprecated, or its file carries a warning, as moved packages' do. */
  hasWarning: boolean;
}

export function minorVersions(versions: readonly string[]): number {
  return new Set(versions.map((version) => version.split(".", 2).join())).size;
}

/** A release that starts a minor version counts in full, a patch less, and a prerelease least. */
function historyOf(versions: readonly string[]): number {
  const stable = versions.filter((version) => !isPrerelease(version));
  const minors = minorVersions(stable);
  return minors + 0.3 * (stable.length - minors) + 0.1 * (versions.length - stable.length);
}

/** Whether the namespace is named after a provider's product, or after a module's system. */
function isSpecialist(address: string): boolean {
  const { namespace, name, system } = addressWords(address);
  const [owner, product] = [namespace.join(""), (system.length > 0 ? system : name).join("")];
  if (Math.min(owner.length, product.length) < 3) return false;
  const isWord = namespace.some((word) => word === product || (word.length >= 4 && product.startsWith(word)));
  const isPart = owner.startsWith(product) || (product.length >= 4 && owner.endsWith(product));
  return isWord || (system.length === 0 && isPart);
}

/** Forks share a history of versions, so it takes the other signals to tell the original. */
export function weightOf(signals: Signals): number {
  if (signals.versions.length === 0) return 0;
  const history = Math.min(historyOf(signals.versions), LONG_HISTORY);
  // Anyone can name a namespace after a product, so that counts in full only with some history.
  const maturity = Math.min(1, history / SOME_HISTORY);
  const weight =
    4 +
    1.2 * Math.log2(1 + history) +
    (signals.kind === "provider" ? 0.25 : 0.5) * Math.log2(Math.min(signals.namespaceSize, LARGE_NAMESPACE)) +
    0.8 * Math.log2(1 + (signals.stars ?? 0)) +
    (signals.kind === "provider" ? 2.5 : 0) +
    (isSpecialist(signals.address) ? 2 * maturity : 0) +
    (hasAuthorKey(signals) ? 1 : 0) +
    (signals.isAliased ? 1 + 2 * maturity : 0) -
    (signals.hasWarning ? 4 : 0);
  return Math.round(weight * 100) / 100;
}
