import { gzipSync } from "node:zlib";
import type { Catalog } from "../../registry/catalog/catalog.ts";
import type { Bytes } from "../../registry/domain/bytes.ts";
import { type Countersigner, openCountersigner } from "../../registry/domain/pgp/countersigning.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { AnswerCache } from "../../registry/http/answer-cache.ts";
import type { AppContext } from "../../registry/http/app-context.ts";
import { RequestMetrics } from "../../registry/http/request-metrics.ts";
import { gauge } from "../../registry/status/registry-metrics.ts";
import { readOrCreateSigningKey } from "../../registry/storage/node/state-folder.ts";
import { rememberingIndex } from "../../registry/tree/remembering-index.ts";
import { readTextFile } from "../read-input.ts";
import type { Workspace } from "../workspace.ts";
import { LiveIndex } from "./live-index.ts";

export interface AppOptions {
  unsigned: UnsignedPolicy;
  publicUrl?: string;
  signingKey?: string;
}

export interface NodeApp {
  context: AppContext;
  liveIndex: LiveIndex;
  countersigner(): Promise<Countersigner>;
}

function lazyCountersigner({ state }: Workspace, signingKey: string | undefined): () => Promise<Countersigner> {
  let opening: Promise<Countersigner> | undefined;
  const open = async (): Promise<Countersigner> =>
    openCountersigner(
      signingKey ? readTextFile(signingKey, "The signing key") : await readOrCreateSigningKey(state.signingKey),
    );
  return () => {
    opening ??= open().catch((error: unknown) => {
      opening = undefined;
      throw error;
    });
    return opening;
  };
}

/** Wires the app to the Node adapters. From here on, the workspace's writes are indexed at once. */
export function createNodeApp(workspace: Workspace, options: AppOptions): NodeApp {
  const { ports } = workspace;
  const baseUrl = options.publicUrl ?? "";
  const countersigner = lazyCountersigner(workspace, options.signingKey);
  const answers = new AnswerCache({
    hasher: ports.hasher,
    byteLength: Buffer.byteLength,
    gzip: (body) => new Uint8Array(gzipSync(body)) as Bytes,
  });
  let catalog: Catalog | undefined;
  const liveIndex = new LiveIndex(workspace, () => {
    catalog = undefined;
    answers.clear();
  });
  function currentCatalog(): Catalog {
    const { unsigned: policy } = options;
    catalog ??= { index: rememberingIndex(liveIndex.reader), blobs: ports.blobs, policy, countersigner, baseUrl };
    return catalog;
  }
  workspace.afterWrite = (path) => liveIndex.refresh(path);
  const context: AppContext = {
    ports,
    baseUrl,
    answers,
    catalog: currentCatalog,
    index: () => liveIndex.ready(),
    isReady: () => liveIndex.current !== undefined,
    requestMetrics: new RequestMetrics(),
    runtimeMetrics: () => [
      gauge("resident_memory_bytes", "The memory that the process holds.", process.memoryUsage.rss()),
    ],
    webhookSecret: process.env.TOFU_REGISTRY_WEBHOOK_SECRET || undefined,
  };
  return { context, liveIndex, countersigner };
}
