// @module-tag quick
import fc from "fast-check";
import { expect, test } from "vitest";
import { printable } from "../../registry/domain/printable.ts";

test.each(["Zoë, Ζωή, Зоя", "山田 葛\u{e0100}城", "שלום مرحبا می\u200cخواهم", "क्\u200dष", "⚠️ 👩🏽\u200d💻", "a\\nb"])(
  "%s stays as it is",
  (text) => expect(printable(text)).toBe(text),
);

test.each([
  ["a\u007f\u0085\t", String.raw`a\u007f\u0085\t`],
  ["ac\u200dme\u00ad\ufeff", String.raw`ac\u200dme\u00ad\ufeff`],
  ["\u2066\u200f\u061c\u3164", String.raw`\u2066\u200f\u061c\u3164`],
  ["a\u{e0041}\ud800", String.raw`a\udb40\udc41\ud800`],
  ["山\u200d\u200d\ufe0f", `山\u200d${String.raw`\u200d\ufe0f`}`],
])("what is invisible in %j is shown", (text, shown) => expect(printable(text)).toBe(shown));

test("any JSON keeps its meaning, and has no control, separator or bidi character left", () => {
  const unit = fc.oneof(
    fc.constantFrom(...'\\"\n\u009b\u202e\u2028\u200d山\u{e0041}'),
    fc.string({ unit: "binary", maxLength: 1 }),
  );
  const holds = fc.property(fc.string({ unit }), (text) => {
    const line = printable(JSON.stringify({ [text]: text }));
    expect(Object.entries(JSON.parse(line))).toEqual([[text, text]]);
    expect(line + printable(text)).not.toMatch(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/u);
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
});
