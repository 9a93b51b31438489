"use strict";
// The page is whole without this script, which adds the controls. It writes text, never markup.

const [ROWS_ON_SCREEN, ROWS_ON_PAPER] = [60, 500];
const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function setAll(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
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
  let pressed;
  canvas.onpointerdown = (event) => (pressed = event);
  canvas.onpointermove = (event) => {
    if (event.buttons !== 1 || !pressed) return;
    // Once captured, the pointer no longer clicks the node that the drag began on.
    if (Math.hypot(event.x - pressed.x, event.y - pressed.y) > 4) canvas.setPointerCapture(event.pointerId);
    const scale = svg.getScreenCTM().a;
    move(-event.movementX / scale, -event.movementY / scale, 1);
  };
  addEventListener("pointerup", () => (pressed = null));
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
    const [[x0, y0], [x1, y1]] = ends.map((node) => places.get(node));
    const [dx, dy] = [x1 - x0, y1 - y0];
    const length = Math.hypot(dx, dy);
    const inside = Math.min(size(ends[1], "width") / Math.abs(dx), size(ends[1], "height") / Math.abs(dy)) / 2;
    // A point that lies `back` from the target's outline, and `aside` of the line.
    const at = (back, aside = 0) =>
      `${x1 - inside * dx - (back * dx + aside * dy) / length} ${y1 - inside * dy - (back * dy - aside * dx) / length}`;
    const copy = edgeLayer.appendChild(element.cloneNode(true));
    const [line, head] = copy.querySelectorAll("path");
    setAll(line, { d: `M${x0} ${y0} ${at(head ? 11 : 0)}` });
    if (head) setAll(head, { d: `M${at(1)} ${at(13, 5)} ${at(13, -5)}z` });
    setAll(copy.querySelector("text"), { x: 0.6 * (x0 + x1), y: 0.6 * (y0 + y1) + 4 });
  }
  const [x, y] = [-radius - 2 * widest, -radius - 40];
  return { x, y, width: -2 * x, height: -2 * y };
}

// The graph as it is shown, with what a reader needs to know when it stands alone.
function saveGraph(svg, caption) {
  const copy = svg.cloneNode(true);
  const unseen = byId("numbers").checked ? "[display=none]" : "[display=none], .edge text";
  for (const element of copy.querySelectorAll(unseen)) element.remove();
  const { x, y, width, height } = svg.viewBox.baseVal;
  const warning = document.querySelector(".mark") ? "NOT CONVERGED. " : "";
  const size = width / Math.max(60, 0.62 * (warning + caption).length);
  const text = copy.appendChild(document.createElementNS(svg.namespaceURI, "text"));
  text.textContent = warning + caption;
  setAll(text, { x: x + width / 2, y: y + height + size, "font-size": size, fill: warning ? "firebrick" : "black" });
  setAll(copy, { viewBox: [x, y, width, height + 2 * size].join(" "), width, height: height + 2 * size });
  const xml = new XMLSerializer().serializeToString(copy).replace(/\p{Cc}/gu, " "); // XML has no control codes
  const file = new Blob([xml], { type: "image/svg+xml" });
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
  focus.onchange = byId("fit").onclick = () => fit(draw());
  numbers.checked = canvas.classList.contains("labelled");
  numbers.onchange = () => canvas.classList.toggle("labelled", numbers.checked);
  byId("save").onclick = () => saveGraph(svg, document.querySelector("#graph figcaption b").textContent);
  const addHint = (element, text) =>
    (element.appendChild(document.createElementNS(svg.namespaceURI, "title")).textContent = text);
  for (const { element, chance, ends } of edges) addHint(element, `${ends.map(nameOf).join(", ")}: ${chance.toFixed(3)}`);
  nodes.forEach((element, node) => {
    addHint(element, nameOf(node));
    element.onclick = () => {
      focus.selectedIndex = focus.selectedIndex === node + 1 ? 0 : node + 1;
      fit(draw());
    };
  });
  document.querySelector(".controls").hidden = false;
  draw();
}

// Sorting by the first `sortable` columns, searching in the first `named`, and showing few rows at first.
function addTableControls(listing, named, sortable) {
  const table = listing.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  const search = make("input", { type: "search", placeholder: "Find a variable", ariaLabel: "Find a variable" });
  const [note, more, foot] = [make("span"), make("button", { textContent: "Show all" }), make("p")];
  const collator = new Intl.Collator("en", { numeric: true });
  let all = false;

  function show(event) {
    const most = all ? Infinity : event?.type === "beforeprint" ? ROWS_ON_PAPER : ROWS_ON_SCREEN;
    const wanted = search.value.trim().toLowerCase();
    const found = rows.filter((row) =>
      [...row.cells].slice(0, named).some((cell) => cell.textContent.toLowerCase().includes(wanted)),
    );
    table.tBodies[0].replaceChildren();
    for (const row of found.slice(0, most)) table.tBodies[0].append(row);
    const shown = Math.min(found.length, most);
    note.textContent = rows.length ? `${shown} of ${rows.length} rows are shown${wanted && `, for “${wanted}”`}. ` : "There are none.";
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
  for (const type of ["beforeprint", "afterprint"]) addEventListener(type, show);
  search.hidden = rows.length <= 15;
  more.onclick = () => {
    all = true;
    show();
  };
  foot.append(note, more);
  table.before(search);
  table.after(foot);
  show();
}

addGraphControls();
addTableControls(byId("edge-table"), 2, Infinity);
document.querySelector("#edge-table th:nth-child(3)").ariaSort = "descending";
addTableControls(byId("blanket-table"), 1, 1);
if (byId("variable-table")) addTableControls(byId("variable-table"), 1, Infinity);
