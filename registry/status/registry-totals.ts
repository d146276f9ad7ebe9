import type { IndexTotals, TreeIndex } from "../ports/tree-index.ts";

const counted = new WeakMap<TreeIndex, { generation: number; totals: IndexTotals }>();

/** Counting reads every row, so it is done once for each state of the index. */
export async function totalsOf(index: TreeIndex): Promise<IndexTotals> {
  const [generation, known] = [await index.generation(), counted.get(index)];
  const totals = known?.generation === generation ? known.totals : await index.totals();
  counted.set(index, { generation, totals });
  return totals;
}
