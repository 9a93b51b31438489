"use strict";
// The page is whole without this script, which adds the controls. It writes text, never markup.

const [ROWS_ON_SCREEN, ROWS_ON_PAPER] = [60, 500];
const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function setAll(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Show only one variable's part of the graph and the tables; for -1, everything.
function choose(node) {
  byId("focus").selectedIndex = node + 1;
  byId("focus").dispatchEvent(new Event("change"));
}

// Whether a name holds `wanted`, whatever its case and accents. A number must be whole: X1 is not in X10.
function finder(wanted) {
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const literal = plain(wanted).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(literal.replace(/^\d/, "(?<!\\d)$&").replace(/\d$/, "$&(?!\\d)"));
  return (name) => pattern.test(plain(name));
}

// Zooming and dragging. Returns a function that fits a box, or the whole graph, into the view.
function addCamera(svg) {
  const view = svg.viewBox.baseVal;
  const whole = { x: 0, y: 0, width: view.width, height: view.height };
  const look = (x, y, share) => {
    const [width, height] = [whole.width * share, whole.height * share];
    setAll(svg, { viewBox: [x - width / 2, y - height / 2, width, height].join(" ") });
  };
  const move = (dx, dy, factor) =>
    look(view.x + view.width / 2 + dx, view.y + view.height / 2 + dy, (factor * view.width) / whole.width);
  byId("zoom-in").onclick = () => move(0, 0, 1 / 1.5);
  byId("zoom-out").onclick = () => move(0, 0, 1.5);
  const canvas = svg.parentElement;
  const pressed = new Map(); // where each finger, or the mouse, was last
  const span = () => {
    const [a, b] = pressed.values();
    return b ? Math.hypot(a.x - b.x, a.y - b.y) + 1 : 1;
  };
  canvas.onpointerdown = (event) => event.button === 0 && pressed.set(event.pointerId, event);
  canvas.onpointermove = (event) => {
    const [last, before] = [pressed.get(event.pointerId), span()];
    if (!last) return;
    const [dx, dy] = [event.x - last.x, event.y - last.y];
    // Once captured, the pointer no longer clicks the node that the drag began on.
    if (!canvas.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) <= 4) return;
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event);
    const scale = svg.getScreenCTM().a * pressed.size;
    move(-dx / scale, -dy / scale, before / span());
  };
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pressed.delete(event.pointerId));
  return ({ x, y, width, height } = whole) =>
    look(x + width / 2, y + height / 2, Math.max(width / whole.width, height / whole.height));
}

// Copies of one node's neighbours in a ring around it, which is legible however large the graph is.
function ringAround(centre, edges, nodes, [edgeLayer, nodeLayer]) {
  const size = (node, name) => nodes[node].firstChild[name].baseVal.value;
  const others = edges.map(({ ends }) => ends[0] + ends[1] - centre);
  const widest = Math.max(...[centre, ...others].map((node) => size(node, "width")));
  const radius = Math.max(140, (others.length * (widest + 10)) / 7);
  const places = new Map([[centre, [0, 0]]]);
  others.forEach((node, k) => {
    const angle = (2 * Math.PI * k) / others.length;
    places.set(node, [-(radius + widest) * Math.cos(angle), -radius * Math.sin(angle)]);
  });
  for (const [node, [x, y]] of places) {
    const shift = [x - size(node, "x") - size(node, "width") / 2, y - size(node, "y") - size(node, "height") / 2];
    const copy = nodeLayer.appendChild(setAll(nodes[node].cloneNode(true), { transform: `translate(${shift})` }));
    copy.onclick = nodes[node].onclick;
  }
  for (const { element, ends } of edges) {
    const copy = edgeLayer.appendChild(element.cloneNode(true));
    const [from, to] = ends.map((node) => places.get(node));
    const stops = ends.map((node, end) => {
      const [[x, y], [farX, farY]] = end ? [to, from] : [from, to];
      const angle = Math.atan2(farY - y, farX - x);
      const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
      const outline = Math.min(size(node, "width") / Math.abs(dx), size(node, "height") / Math.abs(dy)) / 2;
      const at = (gap) => `${x + (outline + gap) * dx} ${y + (outline + gap) * dy}`;
      const mark = copy.querySelector(`[data-end="${end}"]`);
      if (mark) setAll(mark, { transform: `translate(${at(0)}) rotate(${(180 * angle) / Math.PI})` });
      return at(Number(mark?.dataset.gap ?? 0));
    });
    setAll(copy.querySelector("path"), { d: `M${stops.join(" ")}` });
    setAll(copy.querySelector("text"), { x: 0.6 * (from[0] + to[0]), y: 0.6 * (from[1] + to[1]) + 4 });
  }
  const [x, y] = [-radius - 2 * widest, -radius - 40];
  return { x, y, width: -2 * x, height: -2 * y };
}

// Lines of at most `width` pixels in `font`. Only a word that is too long by itself is broken.
function wrap(text, width, font) {
  const ruler = Object.assign(make("canvas").getContext("2d"), { font });
  const fits = (line) => ruler.measureText(line).width <= width;
  const lines = [""];
  for (const piece of text.split(/(?<=\s)/).flatMap((word) => (fits(word) ? word : [...word])))
    lines.push(fits(lines.at(-1) + piece) ? lines.pop() + piece : piece);
  return lines;
}

// All of the graph that is on screen, and under it what a reader needs to know when it stands alone.
function saveGraph(svg, caption) {
  const [width, margin, line, font] = [900, 12, 22, "15px Helvetica, Arial, sans-serif"];
  const add = (parent, tag, attributes) => parent.appendChild(setAll(document.createElementNS(svg.namespaceURI, tag), attributes));
  const sheet = document.createElementNS(svg.namespaceURI, "svg");
  add(sheet, "rect", { width: "100%", height: "100%", fill: "white" });
  // The frame shows more than the view box if their shapes differ.
  const frame = svg.getBoundingClientRect();
  const toGraph = svg.getScreenCTM().inverse();
  const corner = new DOMPoint(frame.x, frame.y).matrixTransform(toGraph);
  const viewBox = [corner.x, corner.y, frame.width * toGraph.a, frame.height * toGraph.d].join(" ");
  let [x, y] = [margin, (width * frame.height) / frame.width];
  const graph = sheet.appendChild(setAll(svg.cloneNode(true), { viewBox, width, height: y }));
  const unseen = byId("numbers").checked ? "[display=none]" : "[display=none], .edge text";
  for (const element of graph.querySelectorAll(unseen)) element.remove();
  for (const entry of byId("key").children) {
    if (x + entry.width.baseVal.value > width) [x, y] = [margin, y + line];
    sheet.appendChild(setAll(entry.cloneNode(true), { x, y: y + margin }));
    x += entry.width.baseVal.value + margin;
  }
  y += line + margin;
  const warning = document.querySelector(".mark") ? "NOT CONVERGED. " : "";
  for (const text of wrap(warning + caption, width - 4 * margin, font))
    add(sheet, "text", { x: margin, y: (y += line), style: `font: ${font}`, fill: warning ? "firebrick" : "black" }).textContent = text;
  setAll(sheet, { viewBox: `0 0 ${width} ${y + margin}`, width, height: y + margin });
  const file = new Blob([new XMLSerializer().serializeToString(sheet)], { type: "image/svg+xml" });
  make("a", { href: URL.createObjectURL(file), download: "graph.svg" }).click();
}

function addGraphControls() {
  const [canvas, slider, focus, numbers] = ["canvas", "threshold", "focus", "numbers"].map(byId);
  const svg = canvas.querySelector("svg");
  const nodes = [...svg.querySelectorAll(".node")];
  const edges = [...svg.querySelectorAll(".edge")].map((element) => ({
    element,
    chance: Number(element.dataset.p),
    ends: element.dataset.ends.split(" ").map(Number),
  }));
  const nameOf = (node) => focus.options[node + 1].textContent;
  const fit = addCamera(svg);
  const layers = [...svg.children];
  const ringLayers = layers.map((layer) => svg.appendChild(layer.cloneNode()));

  // Returns the box of the ring, if there is one.
  function draw() {
    const [threshold, centre] = [slider.valueAsNumber, focus.selectedIndex - 1];
    const isShown = ({ chance, ends }) => chance >= threshold && (centre < 0 || ends.includes(centre));
    const shown = edges.filter(isShown);
    for (const edge of edges) setAll(edge.element, { display: isShown(edge) ? "inline" : "none" });
    for (const layer of layers) setAll(layer, { display: centre < 0 ? "inline" : "none" });
    for (const layer of ringLayers) layer.replaceChildren();
    for (const element of document.querySelectorAll(".threshold")) element.textContent = threshold.toFixed(2);
    byId("count").textContent = shown.length === 1 ? "1 pair is" : `${shown.length} pairs are`;
    byId("around").textContent = centre < 0 ? "" : `, counting only those with ${nameOf(centre)}`;
    if (centre >= 0) return ringAround(centre, shown, nodes, ringLayers);
  }

  slider.oninput = () => {
    const ring = draw();
    if (ring) fit(ring);
  };
  byId("fit").onclick = () => fit(draw());
  focus.addEventListener("change", byId("fit").onclick);
  numbers.checked = canvas.classList.contains("labelled");
  numbers.onchange = () => canvas.classList.toggle("labelled", numbers.checked);
  byId("save").onclick = () => saveGraph(svg, document.querySelector("#graph figcaption b").textContent);
  const addHint = (element, text) =>
    (element.appendChild(document.createElementNS(svg.namespaceURI, "title")).textContent = text);
  for (const { element, chance, ends } of edges) addHint(element, `${ends.map(nameOf).join(", ")}: ${chance.toFixed(3)}`);
  nodes.forEach((element, node) => {
    addHint(element, nameOf(node));
    element.onclick = () => choose(focus.selectedIndex === node + 1 ? -1 : node);
  });
  document.querySelector(".controls").hidden = false;
  draw();
}

// Sorting, searching among the names in the first columns, and showing few rows at first.
function addTableControls(listing) {
  const named = Number(listing.dataset.named);
  const sortable = listing.id === "blanket-table" ? named : Infinity;
  const everyone = make("button", { textContent: "All variables", onclick: () => choose(-1) });
  const table = listing.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  const search = make("input", { type: "search", placeholder: "Find a variable", ariaLabel: "Find a variable" });
  const [note, more, foot] = [make("span"), make("button", { textContent: "Show all" }), make("p")];
  const collator = new Intl.Collator("en", { numeric: true });
  let all = false;

  function show(event) {
    const most = all ? Infinity : event?.type === "beforeprint" ? ROWS_ON_PAPER : ROWS_ON_SCREEN;
    const wanted = search.value.trim();
    const isWanted = finder(wanted);
    const chosen = byId("focus").selectedIndex > 0 && byId("focus").selectedOptions[0].textContent;
    const found = rows.filter((row) => {
      const names = [...row.cells].slice(0, named).map((cell) => cell.textContent);
      return names.some(isWanted) && (chosen === false || names.includes(chosen));
    });
    table.tBodies[0].replaceChildren();
    for (const row of found.slice(0, most)) table.tBodies[0].append(row);
    const shown = Math.min(found.length, most);
    const filters = [chosen, wanted].filter(Boolean).map((text) => `, for “${text}”`).join("");
    note.textContent = rows.length ? `${shown} of ${rows.length} rows are shown${filters}. ` : "There are none.";
    everyone.hidden = chosen === false;
    more.hidden = shown === found.length;
    foot.hidden = shown > 0 && shown === rows.length;
  }

  function sort(heading) {
    const cell = (row) => row.cells[heading.cellIndex];
    const chance = (row) => cell(row).style.getPropertyValue("--p");
    const numeric = rows.length > 0 && chance(rows[0]) !== "";
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.cellIndex >= named;
    const compare = numeric
      ? (a, b) => chance(a) - chance(b)
      : (a, b) => collator.compare(cell(a).textContent, cell(b).textContent);
    rows.sort(descending ? (a, b) => compare(b, a) : compare);
    for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";
    show();
  }

  for (const heading of [...table.tHead.rows[0].cells].slice(0, sortable)) {
    heading.tabIndex = 0;
    heading.onclick = () => sort(heading);
    heading.onkeydown = (event) => event.key === "Enter" && sort(heading);
  }
  search.oninput = show;
  byId("focus").addEventListener("change", show);
  for (const type of ["beforeprint", "afterprint"]) addEventListener(type, show);
  search.hidden = rows.length <= 15;
  more.onclick = () => {
    all = true;
    show();
  };
  foot.append(note, more, everyone);
  table.before(search);
  table.after(foot);
  show();
}

addGraphControls();
document.querySelectorAll('.listing:not([data-named="0"])').forEach(addTableControls);
document.querySelector("#edge-table th:nth-child(3)").ariaSort = "descending";
