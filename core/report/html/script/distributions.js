// How the readings of each map are spread.

function histogram(map) {
  const { quantiles, step, bars } = map.packed.distribution;
  const edge = (bar) => figureOf(quantiles[0] + bar * step);
  // Never so close that a healthy spread looks wide.
  const low = Math.min(edge(-1), 0.9 * map.median);
  const high = Math.max(edge(bars.length + 1), 1.1 * map.median);
  const decades = range(20).map((i) => 10 ** (i - 10));
  const multiples = high / low > 100 ? [1] : [1, 2, 5];
  const wide = decades.flatMap((decade) => multiples.map((multiple) => multiple * decade));
  const ticks = high / low > 8 ? wide : roundTicks(low, high, 5);
  const label = (tick) => String(Number((tick * map.unit.factor).toPrecision(5)));
  const across = logAxis(low, high, ticks, label, map.unit.name);
  const counts = decades.filter((decade) => decade >= 1);
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const up = logAxis(0.5, Math.max(10, highest(bars)), counts, compact.format, "readings");
  const chart = plot(
    { width: 310, height: 170, left: 34, across, up, label: map.title },
    (x, y, box) => [
      bars.map((count, i) => {
        const column = { x: x(edge(i)), width: Math.max(1, x(edge(i + 1)) - x(edge(i)) - 0.7) };
        const from = (top) => ({ ...column, y: top, height: box.bottom - top });
        const limits = `${map.unit.number(edge(i))} to ${map.unit.text(edge(i + 1))}`;
        const lines = () => [counted(count, "reading"), limits];
        return (
          count > 0 &&
          svg(
            "g",
            {},
            svg("rect", { class: "mark series-0", ...from(y(count)) }),
            svg("rect", { class: "target", ...from(box.top), ...hover(lines) }),
          )
        );
      }),
      svg("line", {
        class: "median",
        x1: x(map.median),
        x2: x(map.median),
        y1: 12,
        y2: box.bottom,
      }),
    ],
  );
  const names = ["lowest", "1%", "median", "99%", "highest"];
  const summary = table(names, [map.quantiles.map(map.unit.number)], 0);
  return card(
    map.title,
    `${counted(map.packed.readings, "reading")}, in ${map.unit.name}`,
    chart,
    summary,
  );
}

function distributionSection() {
  const measured = pairMaps.filter((map) => map.packed.readings > 0);
  const lead =
    "Every reading, with the median dashed. Both scales are logarithmic, so a single outlier shows.";
  const cards = html("div", { class: "cards" }, measured.map(histogram));
  return measured.length > 0 && section("distributions", "Distributions", lead, cards);
}
