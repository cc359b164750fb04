// The devices side by side: a line for each metric, and then a bar for each device.

const MOST_BARS = 16;
const SLOWEST_SHOWN = 8;

const blamedDevices = new Set(
  figures.findings.flatMap(({ hosts, device, cpu }) =>
    hosts.map((host) => `${figures.hosts[host].split("/")[0]}\n${cpu}\n${device}`),
  ),
);

function deviceOf(node, backend, number) {
  const name = `${backend === "cpu" ? "CPU" : "GPU"} ${number}`;
  const blamed = blamedDevices.has(`${node}\n${backend === "cpu"}\n${number}`);
  return { node, backend, name, blamed, label: `${shortName(node)} ${name}` };
}

const devices = figures.devices.devices.map((identity) => deviceOf(...identity.split("\n")));
const deviceCodes = unpack(figures.devices.codes);
const naturally = new Intl.Collator("en", { numeric: true }).compare;

const deviceMetrics = figures.devices.metrics.map((identity, index) => {
  const [backend, check, metric, unitName, load] = identity.split("\n");
  const codes = deviceCodes.subarray(index * devices.length, (index + 1) * devices.length);
  const typical = figureOf(median(codes.filter(isFigure)));
  const title = [check, metric !== check && metric.replaceAll("_", " "), load].filter(Boolean);
  const isTime = ["us", "ns"].includes(unitName);
  return {
    backend,
    check,
    codes,
    typical,
    isTime,
    title: title.join(" "),
    unit: unitFor(unitName, typical),
  };
});

// All of a few devices. Of many: the blamed and the slowest, then the median and the fastest.
function barsOf(metric) {
  const measured = range(devices.length).filter((i) => isFigure(metric.codes[i]));
  const bar = (i) => ({ ...devices[i], figure: figureOf(metric.codes[i]) });
  const count = measured.length;
  if (count <= MOST_BARS) {
    return { count, bars: measured.map(bar).sort((a, b) => naturally(a.label, b.label)) };
  }
  measured.sort((a, b) => (metric.codes[a] - metric.codes[b]) * (metric.isTime ? -1 : 1));
  const blamed = measured.slice(SLOWEST_SHOWN).filter((i) => devices[i].blamed);
  const slowest = [...measured.slice(0, SLOWEST_SHOWN), ...blamed.slice(0, 4)].map(bar);
  const others = [
    { ...bar(measured[(count - 1) >> 1]), role: "median" },
    { ...bar(measured.at(-1)), role: "fastest" },
  ];
  return { count, bars: [...slowest, ...others] };
}

function deviceBar(metric, bar, level, x) {
  const share = `${percent(bar.figure / metric.typical)} of the median`;
  const lines = () => [bar.label, `${metric.unit.text(bar.figure)}, ${share}`];
  const name = bar.role ?? `${bar.blamed ? "✕ " : ""}${clipped(bar.label, 18)}`;
  const ordinary = bar.role ? "idle" : "series-0";
  return svg(
    "g",
    {
      class: `link ${bar.blamed ? "bad" : ordinary}`,
      ...hover(lines),
      onclick: () => showNodeNamed(bar.node),
    },
    svg(
      "text",
      { class: bar.blamed ? "name" : "", x: x(0) - 6, y: level + 11, "text-anchor": "end" },
      name,
    ),
    svg("rect", { class: "mark", x: x(0), y: level + 2, width: x(bar.figure) - x(0), height: 10 }),
    svg("text", { x: 310, y: level + 11, "text-anchor": "end" }, metric.unit.number(bar.figure)),
    svg("rect", { class: "target", x: 0, y: level, width: 310, height: 14 }),
  );
}

function deviceCard(metric) {
  const { bars, count } = barsOf(metric);
  const across = linearAxis(0, highest(bars.map((bar) => bar.figure)), metric.unit, 3);
  const left = 20 + 6.4 * highest(bars.map((bar) => Math.min(bar.label.length, 18)));
  const frame = { width: 310, height: 42 + 14 * bars.length, left, right: 40, label: metric.title };
  const chart = plot({ ...frame, across }, (x, _, box) => [
    bars.map((bar, i) => deviceBar(metric, bar, box.top + 14 * i, x)),
    svg("line", {
      class: "median",
      x1: x(metric.typical),
      x2: x(metric.typical),
      y1: 2,
      y2: box.bottom,
    }),
  ]);
  const noun = metric.backend === "cpu" ? "CPU" : "GPU";
  const which = `${count > MOST_BARS ? "the slowest of " : ""}${counted(count, noun)}`;
  return card(metric.title, `${which}, median ${metric.unit.text(metric.typical)}`, chart);
}

// A mark for each device, from nothing to one and a half times the median.
function strip(metric, measured) {
  const x = (share) => `${Math.round(1 + 98 * Math.min(share / 1.5, 1))}%`;
  const marks = new Map();
  for (const i of measured) {
    const at = x(figureOf(metric.codes[i]) / metric.typical);
    marks.set(at, marks.get(at) || devices[i].blamed);
  }
  return svg(
    "svg",
    { class: "plot strip", "aria-hidden": "true" },
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
    svg("line", { class: "median", x1: x(1), x2: x(1), y1: 0, y2: "100%" }),
    [...marks].map(([cx, blamed]) =>
      svg("circle", { class: `mark ${blamed ? "bad" : "series-0"}`, cx, cy: "50%", r: 3.5 }),
    ),
  );
}

function overviewRow(metric) {
  const measured = range(devices.length).filter((i) => isFigure(metric.codes[i]));
  const slowness = (i) => (metric.isTime ? metric.codes[i] : -metric.codes[i]);
  const slowest = measured.reduce((a, b) => (slowness(b) > slowness(a) ? b : a));
  const { node, label, blamed } = devices[slowest];
  const name = `${blamed ? "✕ " : ""}${label}`;
  return [
    metric.title,
    strip(metric, measured),
    html("button", { class: "link", onclick: () => showNodeNamed(node) }, name),
    metric.unit.text(figureOf(metric.codes[slowest])),
    metric.unit.text(metric.typical),
  ];
}

// A device that is alone has nothing to stand beside, so it gets only its figures.
function backendPart([backend, metrics]) {
  const like = devices.filter((device) => device.backend === backend);
  if (like.length === 1) {
    const fact = ({ title, unit, typical }) =>
      html("div", {}, html("dt", {}, title), html("dd", {}, unit.text(typical)));
    const facts = card(like[0].label, "", html("dl", { class: "facts" }, metrics.map(fact)));
    facts.classList.add("overview");
    return facts;
  }
  const headings = [
    "",
    "each device, from 0 to 150% of the median",
    "slowest",
    "its figure",
    "median",
  ];
  const title = counted(like.length, backend === "cpu" ? "CPU" : "GPU");
  const overview = card(title, "", table(headings, metrics.map(overviewRow), 3));
  overview.classList.add("overview");
  const checks = grouped(metrics, (metric) => metric.check);
  const names = [...checks.keys()];
  const bars = (chosen) =>
    html("div", { class: "cards" }, checks.get(names[chosen]).map(deviceCard));
  return [overview, html("div", { class: "on-screen" }, chooser(names, bars))];
}

function deviceSection() {
  const measured = deviceMetrics.filter((metric) => metric.typical > 0);
  if (measured.length === 0) return null;
  const backends = new Set(devices.map((device) => device.backend));
  const title = backends.has("cpu") ? (backends.size > 1 ? "GPUs and CPUs" : "CPUs") : "GPUs";
  const { left_out: leftOut } = figures.devices;
  const lead = [
    "The median is dashed, and a device that a finding names is red, with a ✕. Of a sweep the ",
    "largest size is shown, and of several peers or NUMA nodes the worst, to three digits.",
    leftOut > 0 && ` ${counted(leftOut, "metric")} are left out; result.json has them.`,
  ];
  const parts = [...grouped(measured, (metric) => metric.backend)].map(backendPart);
  return section("devices", title, lead, parts);
}
