import { type Command, InvalidArgumentError, Option } from "commander";
import { EVERYTHING, type Grant, type Scope } from "../registry/domain/access/grants.ts";
import { quoted, RegistryError } from "../registry/domain/errors.ts";

/** A value, and its place among those of all three flags. */
interface Given {
  flag: "scope" | "namespace" | "package";
  text: string;
  place: number;
}

const invalid = (message: string): RegistryError => new RegistryError("invalid-input", message);

/** Adds --scope, --namespace and --package, which `grantsFrom` reads. */
export function withGrantOptions(command: Command, scopes: readonly Scope[]): Command {
  let place = 0;
  const collect = (flag: Given["flag"], texts: string[], earlier: Given[] = []): Given[] => [
    ...earlier,
    ...texts.map((text) => ({ flag, text, place: place++ })),
  ];
  const targetOption = (flag: Given["flag"], value: string): Option =>
    new Option(`--${flag} <${value}>`, `for this ${flag}, in which * is any text; may be repeated`).argParser<Given[]>(
      (text, earlier) => collect(flag, text.split(","), earlier),
    );
  const scope = new Option(
    "--scope <scope>",
    "what is allowed; may be repeated, each before its own namespaces and packages",
  )
    .choices(scopes)
    .makeOptionMandatory()
    .argParser<Given[]>((text, earlier) => {
      if (scopes.includes(text as Scope)) return collect("scope", [text], earlier);
      throw new InvalidArgumentError(`Allowed choices are ${scopes.join(", ")}.`);
    });
  return command
    .addOption(scope)
    .addOption(targetOption("namespace", "namespace"))
    .addOption(targetOption("package", "address"));
}

/** A single scope takes every target, and may be left with none. Of several, each takes those that follow it. */
export function grantsFrom(command: Command): Grant[] {
  const flags = command.opts<Partial<Record<Given["flag"], Given[]>>>();
  const [scopes, targets] = [flags.scope ?? [], [...(flags.namespace ?? []), ...(flags.package ?? [])]];
  // A namespace given as a package would grant more than was meant.
  const wide = flags.package?.find(({ text }) => !text.includes("/"));
  if (wide) {
    throw invalid(
      `${quoted(wide.text)} is no package. Write NAMESPACE/NAME or NAMESPACE/NAME/SYSTEM, or use --namespace for all of one.`,
    );
  }
  const scopeOf = (target: Given): Given | undefined =>
    scopes.length === 1 ? scopes[0] : scopes.findLast(({ place }) => place < target.place);
  const grants = scopes.map((scope): Grant => {
    const own = targets.filter((target) => scopeOf(target) === scope).map(({ text }) => text);
    return { scope: scope.text as Scope, targets: scope.text === "metrics" && own.length === 0 ? [EVERYTHING] : own };
  });
  const isPlaced = (target: Given): boolean =>
    scopeOf(target) !== undefined && command.getOptionValueSource(target.flag) === "cli";
  if (scopes.length === 1 || (targets.every(isPlaced) && grants.every((grant) => grant.targets.length > 0)))
    return grants;
  throw invalid(
    "With several --scope, follow each with its own --namespace or --package, on the command line: --scope publish --namespace mine --scope read --namespace '*'.",
  );
}
