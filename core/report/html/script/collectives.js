// Bus bandwidth against message size: a chart for each collective, and a curve for each variant.

const CURVES_IN_A_CHART = 6;

function readCurves() {
  return Object.entries(figures.collectives.curves).map(([identity, sums]) => {
    const [name, type, op, ranks, rail] = identity.split("\n");
    const points = Object.entries(sums).map(([bytes, point]) => ({
      ...point,
      bytes: Number(bytes),
      bus: point.busbw_GBps / point.count,
      algorithm: point.algbw_GBps / point.count,
      time: point.time_us / point.count,
    }));
    points.sort((a, b) => a.bytes - b.bytes);
    const words = [counted(Number(ranks), "rank"), type, op !== "none" && op, rail];
    return { name, points, label: words.filter(Boolean).join(", ") };
  });
}

function curveMarks(curve, tone, unit, x, y) {
  const points = curve.points.filter((point) => point.bytes > 0);
  const marks = points.map((point) => {
    const [cx, cy] = [x(point.bytes), y(point.bus)];
    const extremes = `${unit.number(point.lowest)} to ${unit.text(point.highest)}`;
    const lines = () => [
      `${sizeText(point.bytes)}: ${unit.text(point.bus)}`,
      `${curve.label}; ${threeDigits.format(point.time)} µs`,
      point.count > 1 && `The mean of ${point.count}, from ${extremes}`,
      point.wrong > 0 && counted(point.wrong, "wrong element"),
    ];
    return svg(
      "g",
      { class: point.wrong > 0 ? "bad" : tone },
      svg("line", { class: "range", x1: cx, x2: cx, y1: y(point.lowest), y2: y(point.highest) }),
      svg("circle", { class: "mark", cx, cy, r: point.wrong > 0 ? 5 : 2.8 }),
      target(cx, cy, lines),
    );
  });
  return [
    polyline(
      tone,
      points.map((point) => [x(point.bytes), y(point.bus)]),
    ),
    marks,
  ];
}

function curveTable(curve, unit) {
  const rows = curve.points.map((point) => [
    sizeText(point.bytes),
    threeDigits.format(point.time),
    unit.number(point.algorithm),
    unit.number(point.bus),
    whole.format(point.wrong),
  ]);
  const headings = ["size", "time, µs", `algorithm, ${unit.name}`, `bus, ${unit.name}`, "wrong"];
  return [html("h4", {}, curve.label), table(headings, rows, 0)];
}

function collectiveCard(curves) {
  const { name } = curves[0];
  const points = curves.flatMap((curve) => curve.points);
  const sizes = points.map((point) => point.bytes).filter((bytes) => bytes > 0);
  const peak = highest(points.map((point) => point.highest));
  const unit = unitFor("GB/s", peak);
  const [low, high] = sizes.length > 0 ? [lowest(sizes), highest(sizes)] : [1, 1];
  const stride = Math.max(1, Math.ceil(Math.log2(high / low) / 6));
  const ticks = range(7).map((i) => low * 2 ** (i * stride));
  const across = logAxis(low, high, ticks, sizeText, "message size");
  const up = { ...linearAxis(0, 1.1 * peak, unit), title: `bus bandwidth, ${unit.name}` };
  const chart = plot({ width: 480, height: 240, right: 22, across, up, label: name }, (x, y) =>
    curves.map((curve, i) => curveMarks(curve, `series-${i}`, unit, x, y)),
  );
  const keys = curves.map((curve, i) => [`series-${i}`, curve.label]);
  if (points.some((point) => point.wrong > 0)) keys.push(["bad", "large dot: wrong results"]);
  const tables = curves.map((curve) => curveTable(curve, unit));
  const details = html("details", { class: "on-screen" }, html("summary", {}, "Figures"), tables);
  return card(name, `up to ${unit.text(peak)}`, chart, key(keys), details);
}

function collectiveSection() {
  const cards = [];
  for (const curves of grouped(readCurves(), (curve) => curve.name).values()) {
    for (let first = 0; first < curves.length; first += CURVES_IN_A_CHART) {
      cards.push(collectiveCard(curves.slice(first, first + CURVES_IN_A_CHART)));
    }
  }
  const { left_out: leftOut } = figures.collectives;
  const lead = [
    "Bus bandwidth as nccl-tests defines it, comparable with a link's speed. Where several groups ",
    "or runs measured a size, the dot is their mean and the upright line their range.",
    leftOut > 0 && ` ${counted(leftOut, "row")} are left out; result.json has them.`,
  ];
  const charts = html("div", { class: "cards large" }, cards);
  return cards.length > 0 && section("collectives", "Collectives", lead, charts);
}
