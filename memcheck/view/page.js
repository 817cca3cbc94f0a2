"use strict";
// Text from the binary reaches the page only as text nodes, never as markup.

const fateClasses = ["", "discharged", "guarded", "covered", "in-place"]; // by memcheck.Fate
const rowsAtOnce = 300;
const linesInChunk = 200; // the browser lays out only the chunks in view
const lineHeight = 20;

const byId = id => document.getElementById(id);
const dataOf = script => JSON.parse(script.textContent);
const totals = dataOf(document.querySelector("script.totals"));
const functions = Array.from(document.querySelectorAll("script.function"),
  script => ({ ...dataOf(script), listing: script.nextElementSibling }));
const table = { key: "remaining", descending: true, rows: rowsAtOnce };
let opened;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function cell(value) {
  return typeof value === "number"
    ? element("td", { className: "number" }, value.toLocaleString("en"))
    : element("td", {}, value);
}

function showFunctions() {
  const { key, descending, rows } = table;
  const wanted = byId("filter").value.toLowerCase();
  const found = functions.filter(f => f.name.toLowerCase().includes(wanted) || f.address.includes(wanted));
  found.sort((f, g) => (descending ? -1 : 1) * ((f[key] > g[key]) - (f[key] < g[key])));
  byId("functions").replaceChildren(...found.slice(0, rows).map(f =>
    element("tr", { className: f === opened ? "chosen" : "", title: f.name },
      ...[element("a", { href: "#" + f.address }, f.name), f.accesses, f.remaining, f.inLoops].map(cell))));
  Object.assign(byId("more"), { hidden: found.length <= rows, textContent: `Show more (${found.length - rows} left)` });
  for (const button of document.querySelectorAll("nav th button")) {
    button.parentNode.ariaSort = button.dataset.key !== key ? null : descending ? "descending" : "ascending";
  }
}

function totalsTable(rows, columns) {
  return element("table", {},
    element("tr", {}, ...columns.map(name => element("th", {}, name))),
    ...rows.map(row => element("tr", {}, ...columns.map(name =>
      cell(name === "fate" ? element("span", { className: row.fate.replace(" ", "-") }, row.fate) : row[name])))));
}

function showTotals() {
  byId("detail").replaceChildren(
    element("h2", {}, "Checks"), totalsTable(totals.checks, ["kind", "fate", "pass", "count", "reason"]),
    element("h2", {}, "Guards"), totalsTable(totals.guards, ["kind", "pass", "count"]));
}

function verdictNode(f, verdict) {
  const className = fateClasses[verdict.f];
  return verdict.g
    ? element("a", { className, href: `#${f.address}/${verdict.g}` }, verdict.t)
    : element("span", { className }, verdict.t);
}

function lineNode(f, line) {
  const name = line.a ?? line.g ?? "";
  const verdicts = line.v ?? [];
  const node = element("div", { className: line.a ? "" : "guard" },
    element("a", { className: "address", href: `#${f.address}/${name}` }, name),
    element("span", { className: "loops" }, line.l ? "│".repeat(line.d - 1) + "┌▸" : "│".repeat(line.d ?? 0)),
    element("span", {}, line.t),
    element("span", {}, ...verdicts.map(verdict => verdictNode(f, verdict))));
  node.dataset.name = name;
  node.dataset.guards = verdicts.map(verdict => verdict.g).join(" ");
  return node;
}

function showListing(f) {
  const lines = dataOf(f.listing);
  const detail = byId("detail");
  detail.replaceChildren(element("h2", {}, f.name), element("p", {},
    `${f.address}, level ${f.level}: instructions ${f.instructions}, accesses ${f.accesses}, remaining checks ${f.remaining}`));
  for (let first = 0; first < lines.length; first += linesInChunk) {
    const chunk = lines.slice(first, first + linesInChunk);
    const node = element("div", { className: "lines" }, ...chunk.map(line => lineNode(f, line)));
    node.style.containIntrinsicHeight = chunk.length * lineHeight + "px";
    detail.append(node);
  }
  detail.scrollTo(0, 0);
}

// choose marks an instruction, or a guard and the accesses that it covers.
function choose(name) {
  for (const node of document.querySelectorAll(".lines > div")) {
    const named = node.dataset.name === name;
    node.classList.toggle("chosen", named || node.dataset.guards.split(" ").includes(name));
    if (named) node.scrollIntoView({ block: "center" });
  }
}

// The fragment is #FUNCTION, or #FUNCTION/LINE where LINE is an address or a guard.
function navigate() {
  const [address, line] = location.hash.slice(1).split("/");
  const f = functions.find(f => f.address === address);
  if (!f) showTotals();
  else if (f !== opened) showListing(f);
  opened = f;
  choose(line || undefined);
  showFunctions();
}

byId("title").textContent = document.title;
byId("summary").textContent = ["functions", "accesses", "remaining", "probes"]
  .map(key => `${totals[key].toLocaleString("en")} ${key === "remaining" ? "checks remain" : key}`).join(", ");
byId("filter").addEventListener("input", showFunctions);
byId("more").addEventListener("click", () => {
  table.rows += rowsAtOnce;
  showFunctions();
});
for (const button of document.querySelectorAll("nav th button")) {
  button.addEventListener("click", () => {
    const key = button.dataset.key;
    Object.assign(table, { key, descending: key === table.key ? !table.descending : key !== "name" });
    showFunctions();
  });
}
addEventListener("hashchange", navigate);
navigate();
