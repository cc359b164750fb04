// The burn over time: a line for each device.

const burns = figures.burn.courses.map((course) => ({
  ...deviceOf(course.host, course.backend, course.device),
  ...course,
}));

// `column` is the place in a sample; one that is all zero was not read.
function burnCard(courses, title, column, unitName) {
  const samples = courses.flatMap((course) => course.samples);
  const peak = highest(samples.map((sample) => sample[column]));
  if (!(peak > 0)) return null;
  const unit = unitFor(unitName, peak);
  const across = linearAxis(0, highest(samples.map((sample) => sample[0])), unitFor("seconds"));
  const up = linearAxis(0, 1.1 * peak, unit);
  const blamed = courses.filter((course) => course.blamed);
  const inLayers = [...courses.filter((course) => !course.blamed), ...blamed];
  const draw = (x, y) =>
    inLayers.map((course) => {
      const points = course.samples.map((sample) => [x(sample[0]), y(sample[column])]);
      const quiet = courses.length > 1 ? "series-0 quiet" : "series-0";
      const [endX, endY] = points.at(-1);
      const name = { class: "name bad", x: endX, y: endY - 5, "text-anchor": "end" };
      const lines = (sample) => () => [
        course.label,
        `${unit.text(sample[column])} after ${threeDigits.format(sample[0])} s`,
        sample[5] && `Throttling: ${sample[5]}`,
      ];
      return [
        polyline(course.blamed ? "bad" : quiet, points),
        points.length === 1 &&
          svg("circle", { class: "mark series-0", cx: endX, cy: endY, r: 2.5 }),
        blamed.slice(0, 3).includes(course) && svg("text", name, course.label),
        svg(
          "g",
          {},
          course.samples.map((sample, i) => target(...points[i], lines(sample))),
        ),
      ];
    });
  return card(title, "", plot({ width: 480, height: 200, across, up, label: title }, draw));
}

function burnCards(courses) {
  const cards = [...grouped(courses, (course) => course.backend).values()].map((like) => [
    burnCard(like, "Speed", 1, like[0].unit),
    burnCard(like, "Temperature", 2, "°C"),
    burnCard(like, "Power", 3, "W"),
    burnCard(like, "Clock", 4, "MHz"),
  ]);
  return html("div", { class: "cards large" }, cards);
}

function burnSection() {
  const { count } = figures.burn;
  const lead = [
    "A line for each device under full load. One that a finding names is red, and labelled.",
    count > burns.length &&
      ` Of ${whole.format(count)} devices, these are the ${burns.length} that were accused or slowed the most.`,
  ];
  return burns.length > 0 && section("burn", "Burn", lead, burnCards(burns));
}
