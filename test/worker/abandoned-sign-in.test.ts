import { generateKeyPairSync } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { credentialsOf } from "../../crawler/sources/github/credentials.ts";
import { MINUTE } from "../../registry/domain/time.ts";

test("an App's sign-in that ended with its invocation does not hold up the later ones for good", async () => {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const app = { id: "1", installationId: "2", privateKey: privateKey.export({ type: "pkcs8", format: "pem" }) };
  const credentials = credentialsOf({ app, apiUrl: "http://127.0.0.1:1" });
  void credentials.token({ send: () => new Promise(() => undefined) });
  const later = credentials.token({ send: async () => ({ token: "issued", expires_at: "2100-01-01T00:00:00Z" }) });
  vi.setSystemTime(Date.now() + 2 * MINUTE);
  onTestFinished(() => void vi.useRealTimers());
  expect(await later).toBe("issued");
});
