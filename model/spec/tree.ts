// An immutable map, sorted by its whole-number keys. It is a treap whose priorities come from the keys, so equal maps
// have the same shape, and two versions of a large map are compared by looking only at the subtrees that they do not
// share.
export type Tree<Value> = Node<Value> | undefined;

export interface Node<Value> {
  readonly key: number;
  readonly value: Value;
  readonly left: Tree<Value>;
  readonly right: Tree<Value>;
  readonly size: number;
}

export const sizeOf = (tree: Tree<unknown>): number => (tree === undefined ? 0 : tree.size);

function node<Value>(key: number, value: Value, left: Tree<Value>, right: Tree<Value>): Node<Value> {
  return { key, value, left, right, size: sizeOf(left) + sizeOf(right) + 1 };
}

function priority(key: number): number {
  const mixed = Math.imul(key ^ (key >>> 16), 0x85ebca6b);
  return Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
}

export function get<Value>(tree: Tree<Value>, key: number): Value | undefined {
  let at = tree;
  while (at !== undefined && at.key !== key) at = key < at.key ? at.left : at.right;
  return at?.value;
}

export function set<Value>(tree: Tree<Value>, key: number, value: Value): Node<Value> {
  if (tree === undefined || key === tree.key) return node(key, value, tree?.left, tree?.right);
  if (key < tree.key) {
    const top = set(tree.left, key, value);
    if (top.key !== key || priority(key) < priority(tree.key)) return node(tree.key, tree.value, top, tree.right);
    return node(key, value, top.left, node(tree.key, tree.value, top.right, tree.right));
  }
  const top = set(tree.right, key, value);
  if (top.key !== key || priority(key) <= priority(tree.key)) return node(tree.key, tree.value, tree.left, top);
  return node(key, value, node(tree.key, tree.value, tree.left, top.left), top.right);
}

export function remove<Value>(tree: Tree<Value>, key: number): Tree<Value> {
  if (tree === undefined) return undefined;
  if (key < tree.key) return node(tree.key, tree.value, remove(tree.left, key), tree.right);
  if (key > tree.key) return node(tree.key, tree.value, tree.left, remove(tree.right, key));
  return join(tree.left, tree.right);
}

function join<Value>(low: Tree<Value>, high: Tree<Value>): Tree<Value> {
  if (low === undefined || high === undefined) return low ?? high;
  return priority(low.key) >= priority(high.key)
    ? node(low.key, low.value, low.left, join(low.right, high))
    : node(high.key, high.value, join(low, high.left), high.right);
}

/** The node with the least key above `key`. */
export function above<Value>(tree: Tree<Value>, key: number): Tree<Value> {
  let found: Tree<Value>;
  for (let at = tree; at !== undefined; at = at.key > key ? at.left : at.right) if (at.key > key) found = at;
  return found;
}

/** The node with the greatest key below `key`. */
export function below<Value>(tree: Tree<Value>, key: number): Tree<Value> {
  let found: Tree<Value>;
  for (let at = tree; at !== undefined; at = at.key < key ? at.right : at.left) if (at.key < key) found = at;
  return found;
}

/** In the order of their keys. */
export function values<Value>(tree: Tree<Value>, into: Value[] = []): Value[] {
  for (let at = tree; at !== undefined; at = at.right) {
    values(at.left, into);
    into.push(at.value);
  }
  return into;
}

export function equal<Value>(a: Tree<Value>, b: Tree<Value>, same: (a: Value, b: Value) => boolean): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined || a.key !== b.key || a.size !== b.size) return false;
  return (
    (a.value === b.value || same(a.value, b.value)) && equal(a.left, b.left, same) && equal(a.right, b.right, same)
  );
}
