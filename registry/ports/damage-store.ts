export interface LostFile {
  name: string;
  sha256: string;
  condition: "damaged" | "missing";
}

/** A version whose stored files are not all whole. */
export interface Damage {
  /** What the files are: see `Collection`. */
  collection: string;
  /** An address, with its host if it is mirrored. */
  subject: string;
  version: string;
  files: LostFile[];
  /** Whether it is withdrawn meanwhile. */
  isUnlisted: boolean;
  remedy: string;
  since: number;
}

/** How the public store notes that the private one has damage. */
export const PRIVATE_DAMAGE = { collection: "private", subject: "Private packages" } as const;

/** What the last look at the stored files found. */
export interface DamageStore {
  /** The subjects that have damage. */
  subjects(collection: string): Promise<string[]>;
  of(collection: string, subject: string): Promise<Damage[]>;
  replace(collection: string, subject: string, damage: readonly Damage[]): Promise<void>;
  /** In order of subject. */
  list(limit: number): Promise<Damage[]>;
  count(): Promise<number>;
  /** Hashes of the files that were set aside, and whose versions have not been looked for yet. */
  untraced(): Promise<string[]>;
  addUntraced(sha256: string): Promise<void>;
  removeUntraced(hashes: readonly string[]): Promise<void>;
}
