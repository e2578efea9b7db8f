const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

const searchable = new WeakMap();

/** A test for items whose text has every word and "quoted phrase", whatever the case or accents. */
export function matcher(query, textsOf) {
  const terms = [...folded(query).matchAll(/"([^"]*)"?|\S+/g)].map((term) => term[1] ?? term[0]);
  if (!terms.length) return () => true;
  return (item) => {
    if (!searchable.has(item)) searchable.set(item, folded(textsOf(item).flat().join("\n")));
    const text = searchable.get(item);
    return terms.every((term) => text.includes(term));
  };
}
