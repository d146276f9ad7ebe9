import type { RegistryParts } from "../../registry/app.ts";
import type { Partition } from "../../registry/ports/partition.ts";
import type { Holdings } from "../../registry/repair/collections.ts";
export async function holdingsOf({ partitions, mirror, engine }: RegistryParts, own?: Partition): Promise<Holdings> {
  const upstreams = await mirror().upstreams();
  return { partitions: own ? [partitions.public, own] : [partitions.public], upstreams, engine };
}
