// The data that figures.c wrote into the page, and how its numbers are put into words.

const figures = JSON.parse(document.getElementById("figures").textContent);

// As in pair_maps.h.
const CODES_IN_A_DOUBLING = 1024;
const CODE_OF_ONE = 32768;
const FAILED = 0xfffe;
const CORRUPT = 0xffff;

// In the order of shk_host_state_t.
const STATES = [
  { name: "untested", tone: "idle" },
  { name: "healthy", tone: "good" },
  { name: "affected", tone: "warn" },
  { name: "faulty", tone: "bad" },
];

const hostIndexes = new Map(figures.hosts.map((label, host) => [label, host]));
const stateOf = (host) => STATES[figures.states[host]];
const isFigure = (code) => code > 0 && code < FAILED;
const figureOf = (code) => 2 ** ((code - CODE_OF_ONE) / CODES_IN_A_DOUBLING);
const range = (count) => Array.from({ length: count }, (_, i) => i);
const lowest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const highest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const median = (values) => Float64Array.from(values).sort()[(values.length - 1) >> 1];

function unpack(base64) {
  const bytes = atob(base64);
  const numbers = new Uint16Array(bytes.length >> 1);
  for (let i = 0; i < numbers.length; i++) {
    numbers[i] = bytes.charCodeAt(2 * i) | (bytes.charCodeAt(2 * i + 1) << 8);
  }
  return numbers;
}

function shortName(label) {
  const [node, ...rank] = label.split("/");
  const shared = figures.domain !== "" && node.endsWith(figures.domain);
  return [shared ? node.slice(0, -figures.domain.length) : node, ...rank].join("/");
}

const hostName = (host) => shortName(figures.hosts[host]);
const clipped = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const counted = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${whole.format(100 * share)}%`;

// A unit that suits figures of about that size.
function unitFor(unit, typical) {
  let [factor, name] = [1, unit === "us" ? "µs" : unit];
  if (unit === "GB/s" && typical < 1) [factor, name] = [1e3, "MB/s"];
  if (unit === "GFLOP/s" && typical >= 1e3) [factor, name] = [1e-3, "TFLOP/s"];
  const number = (value) => threeDigits.format(value * factor);
  return { name, factor, number, text: (value) => `${number(value)} ${name}` };
}

function sizeText(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1.024 * bytes, 1)) / 10));
  return `${threeDigits.format(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const name = keyOf(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}
