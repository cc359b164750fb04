// Axes, for the charts that have them.

function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((multiple) => multiple * decade >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return range(Math.max(0, Math.floor(high / step) - first + 1)).map((i) => (first + i) * step);
}

// `unit` is from unitFor().
function linearAxis(low, high, unit, count = 5) {
  const top = high > low ? high : low + 1;
  const share = (value) => (value - low) / (top - low);
  return { share, ticks: roundTicks(low, top, count), label: unit.number, title: unit.name };
}

function logAxis(low, high, ticks, label, title) {
  const share = (value) => (high > low ? Math.log(value / low) / Math.log(high / low) : 0.5);
  return { share, ticks: ticks.filter((tick) => tick >= low && tick <= high), label, title };
}

// `draw` gets functions from values to positions, and the box, and returns the marks.
function plot({ width, height, across, up, left = 44, right = 14, label }, draw) {
  const box = { left, right: width - right, top: up?.title ? 22 : 6, bottom: height - 34 };
  const x = (value) => box.left + across.share(value) * (box.right - box.left);
  const y = (value) => box.bottom - up.share(value) * (box.bottom - box.top);
  const text = (at, level, anchor, words) =>
    svg("text", { x: at, y: level, "text-anchor": anchor }, words);
  const rule = (x1, x2, y1, y2) => svg("line", { class: "grid", x1, x2, y1, y2 });
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    across.ticks.map((tick) => [
      rule(x(tick), x(tick), up ? box.bottom : box.top, box.bottom + 4),
      text(x(tick), box.bottom + 16, "middle", across.label(tick)),
    ]),
    up?.ticks.map((tick) => [
      rule(box.left, box.right, y(tick), y(tick)),
      text(box.left - 6, y(tick) + 4, "end", up.label(tick)),
    ]),
    rule(box.left, box.right, box.bottom, box.bottom),
    text(box.right, height - 2, "end", across.title),
    up && text(0, 10, "start", up.title),
    draw(x, y, box),
  );
}

function polyline(tone, points) {
  return svg("polyline", { class: `line ${tone}`, points: points.join(" ") });
}

// Something larger than a mark, for the pointer to find.
function target(cx, cy, lines) {
  return svg("circle", { class: "target", cx, cy, r: 7, ...hover(lines) });
}
