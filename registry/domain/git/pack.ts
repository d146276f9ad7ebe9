import { LRUCache } from "lru-cache";
import { Inflate, Z_SYNC_FLUSH, type ZStream } from "pako";
import { uint8ArrayToHex } from "uint8array-extras";
import { byteString } from "../bytes.ts";
import { describeBytes, KIB, LIMITS, MIB } from "../limits.ts";
import { Refusal } from "../refusal.ts";
import { pauseAfter } from "../turns.ts";
import { type GitHasher, idBytesOf, type ObjectType, objectId, SHA256_ID_BYTES, treeOfCommit } from "./objects.ts";

// Git's packs: https://git-scm.com/docs/gitformat-pack
// isomorphic-git reads them only whole in memory, and through a file system.

export const PACK_HEADER_BYTES = 12;
/** Enough to inflate the first line of the first object. */
export const PACK_START_BYTES = 2 * KIB;

const TYPES: Record<number, ObjectType> = { 1: "commit", 2: "tree", 3: "blob", 4: "tag" };
/** Deltas by offset are sent only on request. */
const DELTA_BY_ID = 7;
const LONGEST_ENTRY_HEADER = 10 + SHA256_ID_BYTES;
const READ_AHEAD = 256 * KIB;
const SLICE = 16 * KIB;
/** What a delta counts for beyond its size, so that many small ones reach the limit too. */
const DELTA_OVERHEAD = 4 * KIB;

export class DamagedPack extends Error {}

interface PackFile {
  read(range: { offset: number; length: number }): Promise<Uint8Array>;
}

interface PackedObject {
  type: ObjectType;
  offset: number;
}

export function objectsInPack(start: Uint8Array): number | undefined {
  if (start.length < PACK_HEADER_BYTES || byteString(start.subarray(0, 4)) !== "PACK") return undefined;
  return new DataView(start.buffer, start.byteOffset).getUint32(8);
}

/** Seven bits a byte, the least significant first. The first byte may have fewer. */
function readSize(bytes: Uint8Array, start: number, firstBits = 7): { size: number; end: number } {
  let [size, end] = [(bytes[start] ?? 0) % 2 ** firstBits, start + 1];
  for (let bits = firstBits; (bytes[end - 1] ?? 0) & 0x80 && bits < 53; bits += 7) {
    size += ((bytes[end++] ?? 0) & 0x7f) * 2 ** bits;
  }
  return { size, end };
}

const typeAt = (bytes: Uint8Array, at: number): number => ((bytes[at] ?? 0) >> 4) & 7;

/** The tree of the commit that a pack starts with, as git's own packs do. */
export function firstTreeIn(start: Uint8Array): string | undefined {
  if (!objectsInPack(start) || TYPES[typeAt(start, PACK_HEADER_BYTES)] !== "commit") return undefined;
  const inflater = new Inflate();
  let tree: string | undefined;
  inflater.onData = (commit) => {
    tree ??= treeOfCommit(commit);
  };
  inflater.push(start.subarray(readSize(start, PACK_HEADER_BYTES, 4).end, PACK_START_BYTES), Z_SYNC_FLUSH);
  return tree;
}

function allocate(size: number): Uint8Array {
  if (size <= LIMITS.gitObjectBytes) return new Uint8Array(size);
  const limit = describeBytes(LIMITS.gitObjectBytes);
  throw new Refusal("too-large", `Its files must come from git, and it has a file of over ${limit}.`);
}

function applyDelta(base: Uint8Array, delta: Uint8Array): Uint8Array {
  const { size, end } = readSize(delta, readSize(delta, 0).end);
  const result = allocate(size);
  let [at, filled] = [end, 0];
  /** Of a number's bytes, only those with a bit in `present` are stored. */
  function readSparse(present: number): number {
    let value = 0;
    for (let byte = 0; present >> byte; byte++) if ((present >> byte) & 1) value += (delta[at++] ?? 0) * 256 ** byte;
    return value;
  }
  while (at < delta.length) {
    const instruction = delta[at++] as number;
    const isCopy = instruction >= 0x80;
    const from = isCopy ? readSparse(instruction & 0xf) : at;
    const length = isCopy ? readSparse((instruction >> 4) & 7) || 0x10000 : instruction;
    const part = (isCopy ? base : delta).subarray(from, from + length);
    if (filled + part.length > size) throw new DamagedPack("a delta is too long");
    result.set(part, filled);
    filled += part.length;
    if (!isCopy) at += length;
  }
  return result;
}

/** The objects of a stored pack. Their ids are computed, so a damaged one is never found. */
export class Pack {
  readonly #objects = new Map<string, PackedObject>();
  readonly #recent = new LRUCache<string, Uint8Array>({
    maxSize: 8 * MIB,
    sizeCalculation: ({ length }) => length + KIB,
  });
  #window: { offset: number; bytes: Uint8Array } = { offset: 0, bytes: new Uint8Array() };

  private constructor(
    private readonly file: PackFile,
    private deltaBytesLeft: number,
    private readonly commit: string | undefined,
  ) {}

  get idBytes(): number {
    return idBytesOf(this.commit);
  }

  /**
   * `deltaBytes` limits what its deltas yield in all. A chain counts again each time that it has left the cache.
   * `commit` is what was asked for.
   */
  static async open(
    file: PackFile,
    hasher: GitHasher,
    deltaBytes: number = LIMITS.unpackedBytes,
    commit?: string,
  ): Promise<Pack> {
    const pack = new Pack(file, deltaBytes, commit?.toLowerCase());
    const count = objectsInPack(await pack.#bytesAt(0)) ?? 0;
    if (count > LIMITS.archiveEntries) {
      throw new Refusal("too-large", `Its commit has over ${LIMITS.archiveEntries} files and folders.`);
    }
    for (let [done, offset, bytes] = [0, PACK_HEADER_BYTES, 0]; done < count; done++) {
      const { type, content, end } = await pack.#objectAt(offset);
      const id = objectId(hasher, type, content, pack.idBytes);
      // A delta that yields its own base must not take its place.
      if (!pack.#objects.has(id)) pack.#objects.set(id, { type, offset });
      pack.#recent.set(id, content);
      [offset, bytes] = [end, bytes + content.length];
      if (bytes > LIMITS.unpackedBytes) {
        throw new Refusal("too-large", `Its commit holds over ${describeBytes(LIMITS.unpackedBytes)}.`);
      }
    }
    return pack;
  }

  /** The tree of the commit that was asked for, or else of its first. An annotated tag's id stands for its commit. */
  async rootTree(): Promise<string> {
    let commit = this.commit ?? [...this.#objects].find(([, { type }]) => type === "commit")?.[0];
    while (commit && this.#find(commit).type === "tag")
      commit = /^object (\w+)\n/.exec(byteString((await this.content(commit)).subarray(0, 80)))?.[1];
    const tree = commit && treeOfCommit(await this.content(commit));
    if (tree) return tree;
    throw new DamagedPack("it has no commit");
  }

  async content(id: string): Promise<Uint8Array> {
    const content = this.#recent.get(id) ?? (await this.#objectAt(this.#find(id).offset)).content;
    this.#recent.set(id, content);
    return content;
  }

  #find(id: string): PackedObject {
    const object = this.#objects.get(id);
    if (object) return object;
    throw new DamagedPack(`it lacks the object ${id}`);
  }

  async #bytesAt(offset: number): Promise<Uint8Array> {
    const at = offset - this.#window.offset;
    if (at >= 0 && at + LONGEST_ENTRY_HEADER <= this.#window.bytes.length) return this.#window.bytes.subarray(at);
    this.#window = { offset, bytes: await this.file.read({ offset, length: READ_AHEAD }) };
    return this.#window.bytes;
  }

  /** Git writes a delta after its base. */
  async #objectAt(offset: number): Promise<{ type: ObjectType; content: Uint8Array; end: number }> {
    // A copy, or each link of a chain would hold its own window in memory.
    const header = Uint8Array.from((await this.#bytesAt(offset)).subarray(0, LONGEST_ENTRY_HEADER));
    const { size, end: start } = readSize(header, 0, 4);
    const type = TYPES[typeAt(header, 0)];
    if (type) return { type, ...(await this.#inflate(offset + start, size)) };
    if (typeAt(header, 0) !== DELTA_BY_ID) throw new DamagedPack("an object is of an unknown type");
    const baseId = uint8ArrayToHex(header.subarray(start, start + this.idBytes));
    const base = await this.content(baseId);
    const { content: delta, end } = await this.#inflate(offset + start + this.idBytes, size);
    const content = applyDelta(base, delta);
    this.deltaBytesLeft -= delta.length + content.length + DELTA_OVERHEAD;
    if (this.deltaBytesLeft < 0) throw new Refusal("too-large", "Git sent its commit in too many or too large deltas.");
    await pauseAfter(content.length / 100);
    return { type: this.#find(baseId).type, content, end };
  }

  async #inflate(offset: number, size: number): Promise<{ content: Uint8Array; end: number }> {
    const content = allocate(size);
    const inflater = new Inflate({ chunkSize: Math.min(size + 1, 64 * KIB) });
    let [filled, end] = [0, offset];
    let stream: ZStream | undefined;
    inflater.onStart = (started) => {
      stream = started;
    };
    inflater.onData = (data) => {
      if (filled + data.length > size) throw new DamagedPack("an object is too long");
      content.set(data, filled);
      filled += data.length;
    };
    while (!inflater.ended) {
      const [slice, before] = [(await this.#bytesAt(end)).subarray(0, SLICE), filled];
      if (slice.length === 0 || !inflater.push(slice)) throw new DamagedPack("an object is cut short");
      end = offset + (stream?.total_in ?? 0);
      await pauseAfter(50 + (filled - before) / 100);
    }
    return { content, end };
  }
}
