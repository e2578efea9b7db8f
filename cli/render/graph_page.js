// Users' text is only ever read and written as textContent.
const nodes = [...document.querySelectorAll(".node")];
const edges = [...document.querySelectorAll(".edge")];
const panel = document.querySelector("aside");
const textOf = (node, part) => node.querySelector(part).textContent;

function choose(chosen) {
  const id = chosen?.dataset.id;
  const touches = (edge) => edge.dataset.from === id || edge.dataset.to === id;
  const ends = edges.filter(touches).flatMap((edge) => [edge.dataset.from, edge.dataset.to]);
  const near = new Set([id, ...ends]);
  for (const edge of edges) edge.classList.toggle("faded", !!chosen && !touches(edge));
  for (const node of nodes) {
    node.classList.toggle("faded", !!chosen && !near.has(node.dataset.id));
    node.classList.toggle("chosen", node === chosen);
  }
  panel.hidden = !chosen;
  if (chosen) {
    panel.querySelector("h2").textContent = textOf(chosen, "title");
    panel.querySelector("p").textContent = chosen.dataset.facts;
    panel.querySelector("pre").textContent = textOf(chosen, "desc");
  }
}

function find(query) {
  choose(null);
  const has = (node) => `${node.dataset.id} ${textOf(node, "title")}`.toLowerCase().includes(query);
  for (const node of nodes) node.classList.toggle("faded", !has(node));
  if (query) nodes.find(has)?.scrollIntoView({ block: "center", inline: "nearest" });
}

document.querySelector("main").addEventListener("click", (e) => choose(e.target.closest(".node")));
document.querySelector("input").addEventListener("input", (e) => find(e.target.value.toLowerCase()));
document.addEventListener("keydown", (e) => {
  if (e.key === "Escape") choose(null);
  if (e.key === "Enter" && e.target.matches(".node")) choose(e.target);
});
