/** A map from each key to its items, in their order. */
export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** `starts` and all that `next` leads to from them, each once, the nearest first. */
export function reached(starts, next) {
  const found = new Set(starts);
  for (const item of found) {
    for (const other of next(item)) found.add(other);
  }
  return [...found];
}
