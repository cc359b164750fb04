// The readings between pairs of nodes, as figures_pairs.c packed them.

const { side, span } = figures.pairs;

class PairMap {
  #cells;
  #means;

  constructor(rail, packed) {
    this.rail = rail;
    this.packed = packed;
    this.latency = packed.latency;
    this.quantiles = packed.distribution.quantiles.map(figureOf);
    this.median = this.quantiles[2];
    this.unit = unitFor(this.latency ? "us" : "GB/s", this.median);
    const size = packed.bytes ? ` at ${sizeText(packed.bytes)}` : "";
    this.metric = `${this.latency ? "Latency" : "Bandwidth"}${size}`;
    this.title = rail.name === "" ? this.metric : `${this.metric} on ${rail.name}`;
  }

  // The worst reading of the cell, and the places of its two nodes.
  cell(row, column) {
    this.#cells ??= unpack(this.packed.cells);
    const at = 2 * (row * side + column);
    const within = this.#cells[at + 1];
    const [from, to] = [row * span + (within & 255), column * span + (within >> 8)];
    return { code: this.#cells[at], from, to };
  }

  // The cells of what a place sends, or else receives.
  line(place, sending) {
    const own = Math.floor(place / span);
    return range(side).map((other) => (sending ? this.cell(own, other) : this.cell(other, own)));
  }

  // A node's median or, where nodes are binned, its geometric mean; or NaN.
  typical(place, sending) {
    if (span === 1) {
      const codes = this.line(place, sending).map((cell) => cell.code);
      return figureOf(median(codes.filter(isFigure)));
    }
    this.#means ??= unpack(this.packed.means ?? "");
    return figureOf(this.#means[2 * place + (sending ? 0 : 1)] || NaN);
  }

  // 1 at the median, and less where it is slower.
  speed(figure) {
    return this.latency ? this.median / figure : figure / this.median;
  }

  describe(code) {
    if (code === FAILED) return "failed";
    if (code === CORRUPT) return "wrong data";
    return code === 0 ? "not measured" : this.unit.text(figureOf(code));
  }
}

class Rail {
  constructor(packed) {
    Object.assign(this, packed);
    this.hosts = packed.order.flatMap(([first, count]) => range(count).map((i) => first + i));
    this.groups = packed.groups
      .map((group, i) => ({ ...group, start: packed.groups[i - 1]?.end ?? 0 }))
      .filter((group) => group.end > group.start);
    this.maps = packed.maps.map((map) => new PairMap(this, map));
  }

  switchAt(place) {
    return this.groups.find((group) => place < group.end)?.name;
  }
}

const rails = figures.pairs.rails.map((packed) => new Rail(packed));
const pairMaps = rails.flatMap((rail) => rail.maps);
const TYPICAL = span === 1 ? "median" : "geometric mean";
