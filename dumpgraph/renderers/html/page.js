"use strict";
// Users' text only ever goes into text nodes.
const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);
const canvas = getElement("canvas"), search = getElement("search"), matches = getElement("matches");
const MAX_LISTED_ROWS = 50, PAN_STEP = 60, ZOOM_STEP = 1.25, MIN_INITIAL_SCALE = 0.7;
const view = { x: 0, y: 0, scale: 1 };
let detail, figure, selectedLayer = null;

function createElement(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

// Pan and zoom

function panView(dx, dy) {
  view.x += dx;
  view.y += dy;
  figure.style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
}

function zoomView(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  factor = Math.min(Math.max(view.scale * factor, 0.02), 8) / view.scale;
  view.scale *= factor;
  panView((view.x - x) * (factor - 1), (view.y - y) * (factor - 1));
}

function fitView(minScale = 0) {
  const fittedScale = Math.min(canvas.clientWidth / figure.offsetWidth, canvas.clientHeight / figure.offsetHeight, 1.2);
  view.scale = Math.max(fittedScale, minScale);
  view.x = Math.max(0, (canvas.clientWidth - figure.offsetWidth * view.scale) / 2);
  view.y = 0;
  panView(0, 0);
}

function revealNode(node) {
  const bounds = node.getBoundingClientRect(), viewport = canvas.getBoundingClientRect();
  if (bounds.left < viewport.left || bounds.right > viewport.right || bounds.top < viewport.top || bounds.bottom > viewport.bottom) {
    panView((viewport.left + viewport.right - bounds.left - bounds.right) / 2, (viewport.top + viewport.bottom - bounds.top - bounds.bottom) / 2);
  }
}

let dragDistance = 0;
canvas.addEventListener("pointerdown", (startEvent) => {
  let previousEvent = startEvent;
  dragDistance = 0;
  const drag = new AbortController();
  addEventListener("pointermove", (event) => {
    const dx = event.clientX - previousEvent.clientX, dy = event.clientY - previousEvent.clientY;
    dragDistance += Math.hypot(dx, dy);
    panView(dx, dy);
    previousEvent = event;
  }, { signal: drag.signal });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => drag.abort(), { signal: drag.signal });
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const viewport = canvas.getBoundingClientRect();
  zoomView(Math.exp(-event.deltaY / 500), event.clientX - viewport.left, event.clientY - viewport.top);
}, { passive: false });

const KEY_ACTIONS = {
  ArrowLeft: () => panView(PAN_STEP, 0),
  ArrowRight: () => panView(-PAN_STEP, 0),
  ArrowUp: () => panView(0, PAN_STEP),
  ArrowDown: () => panView(0, -PAN_STEP),
  "+": () => zoomView(ZOOM_STEP),
  "=": () => zoomView(ZOOM_STEP),
  "-": () => zoomView(1 / ZOOM_STEP),
  0: () => fitView(),
  "/": () => search.select(),
};
addEventListener("keydown", (event) => {
  const isForAnotherTarget = event.target.closest("input, #matches, #summary") || event.ctrlKey || event.metaKey || event.altKey;
  if (!isForAnotherTarget && event.key in KEY_ACTIONS) {
    event.preventDefault();
    KEY_ACTIONS[event.key]();
  }
});
getElement("zoom-in").onclick = KEY_ACTIONS["+"];
getElement("zoom-out").onclick = KEY_ACTIONS["-"];
getElement("fit").onclick = KEY_ACTIONS[0];

// A layer's details

function createLayerButton(layerIndex) {
  const properties = { type: "button", className: "layer", ariaCurrent: layerIndex === selectedLayer ? "true" : null };
  return createElement("button", { ...properties, onclick: () => selectLayer(layerIndex) }, data.layers[layerIndex][0]);
}

function createSection(title, rows) {
  if (!rows.length) return [];
  const cells = rows.slice(0, MAX_LISTED_ROWS).flatMap(([key, value]) => [createElement("dt", {}, key), createElement("dd", {}, value)]);
  const overflowNote = rows.length > MAX_LISTED_ROWS ? [createElement("p", {}, `and ${rows.length - MAX_LISTED_ROWS} more`)] : [];
  return [...(title ? [createElement("h3", {}, title)] : []), createElement("dl", {}, ...cells), ...overflowNote];
}

function createCopySelector(copies, copyIndex, layerIndex) {
  if (copies.length === 1) return [];
  const input = createElement("input", { id: "copy", type: "number", min: 1, max: copies.length, value: copyIndex + 1 });
  input.onchange = () => {
    const otherCopy = copies[input.value - 1];
    if (otherCopy) selectLayer(otherCopy[copies[copyIndex].indexOf(layerIndex)] ?? otherCopy[0]);
    getElement("copy").focus();
  };
  return [createElement("p", {}, createElement("label", {}, "Repeat ", input, ` of ${copies.length}`))];
}

function selectLayer(layerIndex) {
  selectedLayer = layerIndex;
  matches.hidden = true;
  showSummary(false);
  const [nodeId, copies] = Object.entries(data.nodes[detail]).find(([, copies]) => copies.some((copy) => copy.includes(layerIndex)));
  const copyIndex = copies.findIndex((layers) => layers.includes(layerIndex));
  const node = figure.querySelector(`[data-node="${nodeId}"]`);
  document.querySelector(".selected")?.classList.remove("selected");
  node.classList.add("selected");
  revealNode(node);

  const [name, op, inputs, outputs, weights, parameters, macs, line] = data.layers[layerIndex];
  const [type, label, settings] = data.ops[op];
  const facts = [["Type", type], ["Operation", label], ["Parameters", parameters], ["MACs", macs], ["Source", line && `${data.file}:${line}`]];
  const hadFocus = getElement("details").contains(document.activeElement);
  getElement("details").replaceChildren(
    createElement("h2", { tabIndex: -1 }, name),
    ...createCopySelector(copies, copyIndex, layerIndex),
    ...createSection("", facts.filter(([, value]) => value)),
    ...createSection("Settings", settings),
    ...createSection("Inputs", inputs.map(([source, output]) => [data.dims[data.layers[source][3][output]], createLayerButton(source)])),
    ...createSection("Outputs", outputs.map((dims) => [data.dims[dims], ""])),
    ...createSection("Weights", weights.map((index) => data.weights[index]).map(([weightsName, dims, state]) => [data.dims[dims], state ? `${weightsName} (${state})` : weightsName])),
    ...createSection("In this node", copies[copyIndex].length > 1 ? copies[copyIndex].map((layer) => [data.ops[data.layers[layer][1]][1], createLayerButton(layer)]) : []),
  );
  if (hadFocus) getElement("details").firstChild.focus();
}

for (const node of document.querySelectorAll("[data-node]")) {
  const firstLayer = data.nodes[node.closest(".figure").dataset.detail][node.dataset.node][0][0];
  Object.assign(node, { tabIndex: 0, role: "button", ariaLabel: data.layers[firstLayer][0] });
  node.onclick = () => dragDistance < 4 && selectLayer(firstLayer);
  node.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && selectLayer(firstLayer));
  node.addEventListener("focus", () => node.matches(":focus-visible") && revealNode(node));
}

// Search

function findMatches() {
  const query = search.value.trim().toLowerCase();
  const exact = [], partial = [];
  data.layers.forEach(([name, op], layerIndex) => {
    const lowered = name.toLowerCase();
    if (lowered === query) exact.push(layerIndex);
    else if (query && (lowered.includes(query) || data.ops[op][0].toLowerCase() === query)) partial.push(layerIndex);
  });
  return exact.concat(partial);
}

search.oninput = () => {
  const layerIndices = findMatches();
  matches.hidden = !search.value.trim();
  const count = `${layerIndices.length.toLocaleString("en")} ${layerIndices.length === 1 ? "layer" : "layers"}`;
  matches.replaceChildren(createElement("p", { role: "status" }, count), ...layerIndices.slice(0, MAX_LISTED_ROWS).map(createLayerButton));
};
getElement("finder").onkeydown = (event) => {
  const focusTargets = [search, ...matches.querySelectorAll("button")], focusIndex = focusTargets.indexOf(document.activeElement);
  if (event.key === "Enter" && focusIndex === 0 && findMatches().length) selectLayer(findMatches()[0]);
  else if (event.key === "ArrowDown") focusTargets[focusIndex + 1]?.focus();
  else if (event.key === "ArrowUp") focusTargets[focusIndex - 1]?.focus();
  else if (event.key === "Escape") {
    matches.hidden = true;
    canvas.focus();
  } else return;
  event.preventDefault();
};

// Detail and summary

function showSummary(isVisible) {
  getElement("summary").hidden = !isVisible;
  canvas.hidden = getElement("details").hidden = isVisible;
  getElement("show-summary").ariaPressed = isVisible;
}

function showDetail(name) {
  detail = name;
  showSummary(false);
  for (const button of getElement("switch").children) button.ariaPressed = button.dataset.detail === name;
  for (const candidate of canvas.children) candidate.hidden = candidate.dataset.detail !== name;
  figure = canvas.querySelector(".figure:not([hidden])");
  fitView(MIN_INITIAL_SCALE);
  if (selectedLayer !== null) selectLayer(selectedLayer);
}

getElement("show-summary").onclick = () => showSummary(getElement("summary").hidden);
for (const button of getElement("switch").children) button.onclick = () => showDetail(button.dataset.detail);
showDetail(canvas.firstElementChild.dataset.detail);
