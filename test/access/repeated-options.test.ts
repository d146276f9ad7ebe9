// @module-tag quick
import type { Command, Option } from "commander";
import { expect, test } from "vitest";
import { createProgram } from "../../cli/program.ts";
import { unlessThrown } from "../../registry/domain/errors.ts";
import type { Setting } from "../../registry/domain/settings.ts";
import { SETTINGS } from "../../registry/settings.ts";
import { createWarmWorld } from "../support/warm.ts";

/** Each option's parser takes at least two of these. */
const VALUES = [
  ["one", "two"],
  ["1", "2"],
  ["1h", "2h"],
  ["1MiB", "2MiB"],
  ["1.0.0", "2.0.0"],
  ["https://one.example.test", "https://two.example.test"],
  ["one.example.test", "two.example.test"],
  ["gitea=https://one.example.test", "gitea=https://two.example.test"],
  ["one/*", "two/*"],
  ["one/net", "two/net"],
  ["linux_amd64", "darwin_arm64"],
  ["a".repeat(40), "b".repeat(40)],
  ["a".repeat(64), "b".repeat(64)],
  Object.values<Setting>(SETTINGS).flatMap(({ type }) => /^one of (.*)/.exec(type.expected)?.[1].split(", ") ?? []),
].flat();

function commandsIn(command: Command, path: string[] = []): [string[], Command][] {
  return [[path, command], ...command.commands.flatMap((one) => commandsIn(one, [...path, one.name()]))];
}

/** The options that a new program's command reads from these arguments, or what it prints instead. */
function parse(path: string[], args: string[]): object | string {
  const command = path.reduce((parent, name) => parent.commands.find((one) => one.name() === name), createProgram());
  let printed = "";
  command.configureOutput({ writeErr: (text) => (printed += text) });
  return unlessThrown(() => command.parseOptions(args)) ? command.opts() : printed;
}

function twoValues({ argChoices, flags, parseArg }: Option) {
  const isValid = (text: string) => !parseArg || unlessThrown(() => [parseArg(text, undefined)]);
  const valid = (argChoices ?? VALUES).filter(isValid);
  expect(valid.length, `Add two values that ${flags} takes.`).toBeGreaterThan(1);
  return valid;
}

test("every option of every command keeps both of two values, or refuses them by name", () => {
  const outcomes = commandsIn(createProgram()).flatMap(([path, { options }]) =>
    options.flatMap((option) => {
      const [flag, where] = [option.long, `${path.join(" ")} ${option.long}`];
      if (option.negate) {
        const opposite = flag.replace("--no-", "--");
        if (!options.some(({ long }) => long === opposite)) return [];
        expect(parse(path, [opposite, flag]), where).toContain(`'${opposite}' and '${flag}' contradict`);
        expect(parse(path, [flag, opposite]), where).toContain(`'${flag}' and '${opposite}' contradict`);
        return "contradicted";
      }
      if (option.isBoolean()) return [];
      const [first, second] = twoValues(option);
      expect(parse(path, [flag, first, `${flag}=${first}`]), where).toBeTypeOf("object");
      const both = parse(path, [flag, first, `${flag}=${second}`]);
      if (typeof both === "string") {
        expect(both, where).toContain(`option '${flag}' takes one value`);
        return "refused";
      }
      const each = [first, second].flatMap((value) => parse(path, [flag, value])[option.attributeName()]);
      expect(both[option.attributeName()], where).toHaveLength(each.length);
      expect(each.length, where).toBeGreaterThan(1);
      return "kept";
    }),
  );
  expect(outcomes.length).toBeGreaterThan(200);
  expect(new Set(outcomes)).toEqual(new Set(["contradicted", "refused", "kept"]));
});

test("a repeat is wrong usage and changes nothing, in Go's spelling too, and a flag still beats its variable", async () => {
  const world = await createWarmWorld();
  for (const [args, flag] of [
    ["token create ci --scope read --expires 1h --expires 900d", "--expires"],
    ["crawl --keep-archives --no-keep-archives", "--no-keep-archives"],
    ["bump-versions -provider-namespace a --provider-namespace=b", "--provider-namespace"],
  ]) {
    const { code, stderr } = await world.run(args.split(" "));
    expect([code, stderr]).toEqual([2, expect.stringContaining(`'${flag}'`)]);
  }
  expect((await world.ok("token", "list")).lines).toEqual([]);

  for (const namespace of ["one", "two", "three"]) await world.ok("private", "add", namespace);
  const env = { TOFU_REGISTRY_LIMIT: "1" };
  expect((await world.run(["log"], { env })).lines).toHaveLength(1);
  expect((await world.run(["log", "--limit", "2", "--limit", "02"], { env })).lines).toHaveLength(2);
});
