/** From Cloudflare's documentation, for the paid plan. */
const LIMITS = {
  queries: 1000,
  subrequests: 10_000,
  parameters: 100,
  statementBytes: 100_000,
  valueBytes: 2_000_000,
  patternBytes: 50,
  messagesPerBatch: 100,
  messageBytes: 128_000,
  delaySeconds: 43_200,
  keyBytes: 1024,
  requestBytes: 100_000_000,
  variableBytes: 5000,
};

/** Kept as well as thrown, since the code under test may catch the error. */
export const violations: string[] = [];

export const sizeOf = (value) => (typeof value === "string" ? Buffer.byteLength(value) : (value?.byteLength ?? 8));

export function within(limit, value) {
  if (value <= LIMITS[limit]) return;
  violations.push(`${limit}: ${value}`);
  throw new Error(`Over the production limit on ${limit}: ${value}`);
}

export function checkStatement(sql, values) {
  within("statementBytes", sizeOf(sql));
  within("parameters", values.length);
  within(
    "valueBytes",
    values.map(sizeOf).reduce((sum, size) => sum + size, 0),
  );
  if (/ (like|glob) \?/i.test(sql)) for (const value of values) within("patternBytes", sizeOf(value));
}
