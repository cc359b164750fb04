// Heat maps. The colours are those of viridis: lightness alone orders them, so they hold for
// colour-blind readers and in grey. The slower a pair, the brighter its cell.

const RAMP = [
  [68, 40, 115],
  [55, 90, 140],
  [36, 135, 142],
  [53, 183, 121],
  [160, 218, 57],
  [253, 231, 37],
];
const FAULTS = {
  [FAILED]: { colour: [240, 80, 40], sign: "✕" },
  [CORRUPT]: { colour: [235, 90, 200], sign: "!" },
};
const MAP_SIZE = 400;
const MOST_NAMED = 32;
const MOST_RINGS = 24;
const WORTH_A_RING = 0.5; // of the way along the scale

function rampColour(share) {
  const at = Math.min(Math.max(share, 0), 1) * (RAMP.length - 1);
  const below = Math.min(Math.floor(at), RAMP.length - 2);
  return RAMP[below].map((part, i) => part + (RAMP[below + 1][i] - part) * (at - below));
}

// It is fixed against the median, so that noise in a healthy cluster does not look like a fault.
function scaleOf(map) {
  const [fast, slow] = map.latency ? [0.8, 4] : [1.1, 0.4];
  const figureAt = (share) => map.median * (fast + (slow - fast) * share);
  return { figureAt, share: (figure) => (figure / map.median - fast) / (slow - fast) };
}

function paint(map) {
  const canvas = html("canvas", {
    width: side,
    height: side,
    role: "img",
    "aria-label": map.title,
  });
  const image = new ImageData(side, side);
  const scale = scaleOf(map);
  const colours = new Map();
  for (let i = 0; i < side * side; i++) {
    const { code } = map.cell(Math.floor(i / side), i % side);
    if (code === 0) continue;
    if (!colours.has(code)) {
      colours.set(code, [
        ...(FAULTS[code]?.colour ?? rampColour(scale.share(figureOf(code)))),
        255,
      ]);
    }
    image.data.set(colours.get(code), 4 * i);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function legend(map) {
  const scale = scaleOf(map);
  const STEPS = 60;
  const x = (share) => 30 + 340 * share;
  const strip = range(STEPS).map((i) => {
    const fill = `rgb(${rampColour(i / (STEPS - 1)).join(" ")})`;
    return svg("rect", { x: x(i / STEPS), y: 14, width: 340 / STEPS + 0.6, height: 9, fill });
  });
  const label = (share, y, words) =>
    svg("text", { x: x(share), y, "text-anchor": "middle" }, words);
  const middle = scale.share(map.median);
  return svg(
    "svg",
    { class: "plot scale", viewBox: "0 0 400 40" },
    strip,
    [0, 0.25, 0.5, 0.75].map((share) => label(share, 36, map.unit.number(scale.figureAt(share)))),
    label(1, 36, `${map.latency ? "≥" : "≤"} ${map.unit.text(scale.figureAt(1))}`),
    label(middle, 10, "▾"),
    svg("text", { x: x(middle) + 7, y: 10 }, "median"),
    svg("text", { x: x(1), y: 10, "text-anchor": "end" }, "slower →"),
  );
}

// Every node of a small cluster is named; of a large one, those at fault and a few between.
function namedPlaces(rail) {
  const count = rail.hosts.length;
  if (count <= MOST_NAMED) return range(count);
  const faulty = range(count).filter((place) => stateOf(rail.hosts[place]).name === "faulty");
  const places = [];
  for (const place of [...faulty, ...range(8).map((i) => Math.floor((i * count) / 8))]) {
    if (places.every((other) => Math.abs(other - place) > count / MOST_NAMED)) places.push(place);
  }
  return places;
}

function nodeLabels(rail, places, position) {
  return places.map((place) => {
    const host = rail.hosts[place];
    const at = position(place + 0.5);
    const tone = stateOf(host).name === "faulty" ? "name bad" : "";
    const own = { class: `link ${tone}`, onclick: () => showNode(host) };
    const name = clipped(hostName(host), 16);
    const slanted = `translate(${at + 3} ${MAP_SIZE + 8}) rotate(-55)`;
    return [
      svg("text", { ...own, x: -6, y: at + 4, "text-anchor": "end" }, name),
      svg("text", { ...own, transform: slanted, "text-anchor": "end" }, name),
    ];
  });
}

// Where switches are too many to mark each, every so many are.
function switchLabels(rail, position) {
  const every = Math.ceil(rail.groups.length / 16);
  let free = -Infinity;
  return rail.groups.map((group, i) => {
    const [start, end] = [position(group.start), position(group.end)];
    const name = clipped(group.name, 14);
    const marked = i % every === 0;
    const named = marked && start >= free;
    if (named) free = start + 6.5 * name.length + 4;
    const border = (x1, x2, y1, y2) =>
      svg("line", { class: "border", x1, x2, y1, y2, "stroke-width": side > 64 ? 0.3 : 2 });
    const gap = Math.min(2, (end - start) / 4);
    return [
      svg("line", { class: "bracket", x1: start + gap, x2: end - gap, y1: -5, y2: -5 }),
      named && svg("text", { x: start + gap, y: -10 }, name),
      marked && i > 0 && [border(start, start, 0, MAP_SIZE), border(0, MAP_SIZE, start, start)],
    ];
  });
}

// Large cells carry a sign if they failed. Small ones that are bad by themselves get a ring,
// since a single link would otherwise be a speck.
function markCells(map) {
  const size = MAP_SIZE / side;
  const scale = scaleOf(map);
  const isBad = (code) =>
    code >= FAILED || (code > 0 && scale.share(figureOf(code)) > WORTH_A_RING);
  const [rows, columns, bad] = [new Uint16Array(side), new Uint16Array(side), []];
  for (let i = 0; i < side * side; i++) {
    const [row, column] = [Math.floor(i / side), i % side];
    const { code } = map.cell(row, column);
    if (!isBad(code)) continue;
    rows[row]++;
    columns[column]++;
    bad.push({ row, column, code, x: (column + 0.5) * size, y: (row + 0.5) * size });
  }
  if (side <= MOST_NAMED) {
    const failed = bad.filter(({ code }) => code >= FAILED);
    return failed.map(({ x, y, code }) => svg("text", { class: "sign", x, y }, FAULTS[code].sign));
  }
  const speed = ({ code }) => (code >= FAILED ? 0 : map.speed(figureOf(code)));
  const lone = bad.filter(({ row, column }) => Math.max(rows[row], columns[column]) <= side / 16);
  lone.sort((a, b) => speed(a) - speed(b));
  const ring = ({ x, y }) => svg("circle", { class: "ring", cx: x, cy: y, r: size + 4 });
  return lone.slice(0, MOST_RINGS).map(ring);
}

function cellUnder(map, event) {
  const box = event.target.getBoundingClientRect();
  const index = (share) => Math.min(side - 1, Math.max(0, Math.floor(share * side)));
  const row = index((event.clientY - box.top) / box.height);
  return map.cell(row, index((event.clientX - box.left) / box.width));
}

function describeCell(map, { code, from, to }) {
  const { rail } = map;
  if (code === 0 && span > 1) return ["No pair here was measured"];
  const share = isFigure(code) ? `, ${percent(figureOf(code) / map.median)} of the median` : "";
  const arrow = map.latency ? " ↔ " : " → ";
  const switches = [from, to].map((place) => rail.switchAt(place) ?? "no switch");
  return [
    [from, to].map((place) => hostName(rail.hosts[place])).join(arrow),
    `${map.describe(code)}${share}`,
    rail.groups.length > 0 && switches.join(arrow),
    span > 1 && `The worst pair among these ${span} × ${span} nodes`,
  ];
}

function heatMap(map) {
  const { rail } = map;
  const places = namedPlaces(rail);
  const left = 10 + 6.8 * highest(places.map((at) => clipped(hostName(rail.hosts[at]), 16).length));
  const top = rail.groups.length > 0 ? 24 : 6;
  const [width, height] = [left + MAP_SIZE + 8, top + MAP_SIZE + 0.85 * left + 6];
  const position = (place) => (place / (side * span)) * MAP_SIZE;
  const canvas = fill(
    paint(map),
    {
      ...hover((event) => describeCell(map, cellUnder(map, event))),
      onclick: (event) => showNode(rail.hosts[cellUnder(map, event).from]),
    },
    [],
  );
  Object.assign(canvas.style, {
    left: `${(100 * left) / width}%`,
    top: `${(100 * top) / height}%`,
    width: `${(100 * MAP_SIZE) / width}%`,
  });
  const overlay = svg(
    "svg",
    { class: "plot", viewBox: `${-left} ${-top} ${width} ${height}` },
    switchLabels(rail, position),
    nodeLabels(rail, places, position),
    markCells(map),
  );
  const measured = map.packed.readings > 0;
  const remark = measured ? `median ${map.unit.text(map.median)}` : "no readings";
  const keys = [
    rail.failed > 0 && ["failed", `✕ failed (${whole.format(rail.failed)})`],
    rail.corrupt > 0 && ["corrupt", `! wrong data (${whole.format(rail.corrupt)})`],
    ["blank", "not measured"],
  ];
  const picture = html("div", { class: "map" }, canvas, overlay);
  return card(map.title, remark, picture, measured && legend(map), key(keys.filter(Boolean)));
}

function heatMapLead() {
  const { left_out: leftOut } = figures.pairs;
  return [
    "Each row sends to each column; brighter is slower. A slow node is a stripe, a bad link a ",
    "single cell, and a slow switch a band. ",
    span > 1 && `The nodes are binned: each cell is the worst pair of ${span} × ${span} nodes. `,
    side > MOST_NAMED && "Rings mark the worst cells that stand alone. ",
    "Values are rounded to three digits. These are first readings, and only a finding accuses.",
    leftOut > 0 && ` ${counted(leftOut, "reading")} are left out; pairs.csv has them.`,
  ];
}

// One metric shows at a time, and paper gets them all.
function heatMapSection() {
  if (pairMaps.length === 0) return null;
  const metrics = [...new Set(pairMaps.map((map) => map.metric))];
  const layout = `cards large ${side > MOST_NAMED ? "fine" : ""} ${side > 128 || rails.length === 1 ? "roomy" : ""}`;
  const cards = (wanted) => html("div", { class: layout }, pairMaps.filter(wanted).map(heatMap));
  const paper = html("div", { class: "on-paper" });
  let shown = metrics[0];
  addEventListener("beforeprint", () =>
    paper.replaceChildren(cards((map) => map.metric !== shown)),
  );
  addEventListener("afterprint", () => paper.replaceChildren());
  const choice = chooser(metrics, (chosen) => {
    shown = metrics[chosen];
    return cards((map) => map.metric === shown);
  });
  return section("pairs", "Pairs", heatMapLead(), choice, paper);
}
