// Draws what `maps/description.py` describes, as SVG. A point is in metres, and a pixel's y runs down.

const EARTH = 6378137, WORLD = 2 * Math.PI * EARTH, TILE = 256, DEEPEST_TILES = 19;
const LETTER = 6.6, LINE = 15, SMALLEST_SPAN = 600, MOST_LABELS = 22, PRINTED_SIZE = [520, 440], STEP = 120;
const HATCHES = {".": "M3 3h1v1h-1z", "/": "M0 7L7 0", x: "M0 7L7 0M0 0L7 7"};
const MARKERS = {"^": "M0-5.8L5 2.9H-5z", v: "M0 5.8L5-2.9H-5z", o: "M-5 0a5 5 0 0 0 10 0a5 5 0 0 0-10 0"};
let patternCount = 0;

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) made.setAttribute(name, attributes[name]);
  made.append(...children);
  return made;
}

const paint = ({fill, edge, width}) => ({fill, stroke: edge, "stroke-width": width});

// Paths of one tone. They are hatched together, since a print stores a pattern for each use.
function layer(tone, paths) {
  const painted = svg("g", paint(tone), ...paths);
  if (!tone.hatch) return painted;
  const id = `hatch-${++patternCount}`, lines = svg("path", {d: HATCHES[tone.hatch], stroke: "#46525f", "stroke-width": 0.7});
  painted.append(
    svg("pattern", {id, width: 7, height: 7, patternUnits: "userSpaceOnUse"}, lines),
    svg("path", {d: paths.map(path => path.getAttribute("d")).join(""), fill: `url(#${id})`, stroke: "none"}));
  return painted;
}

function legendEntry([tone, name]) {
  const swatch = svg("path", {d: MARKERS[tone.marker] ?? "M-8-6h16v12h-16z"});
  return element("span", {}, svg("svg", {viewBox: "-9 -7.5 18 15"}, layer(tone, [swatch])), name);
}

// Without an id in brackets.
function shortName(name) {
  const own = name.replace(/ \([^()]*\d[^()]*\)$/, "");
  return own.length > 22 ? `${own.slice(0, 21)}…` : own;
}

// Numbers always show, on the nearest free spot. Names show where there is room.
function placedLabels(numbered, names, [width, height]) {
  const taken = [[0, height - 44, width * 0.3, 44], ...numbered.map(([[x, y]]) => [x - 5, y - 5, 10, 10])];
  const placed = [], named = new Set();
  const isFree = ([x, y, w, h]) => x > 0 && y > 0 && x + w < width && y + h < height &&
    taken.every(([a, b, c, d]) => x + w < a || a + c < x || y + h < b || b + d < y);
  function place([x, y], text, reaches, isNumbered) {
    const w = text.length * LETTER + 4;
    for (const reach of reaches) for (const turn of [0, 4, 6, 2, 7, 5, 1, 3]) {
      const [right, down] = [Math.cos, Math.sin].map(side => (reach ? side(turn * Math.PI / 4) : 0));
      const middle = {x: x + right * (reach + w / 2), y: y + down * (reach + LINE / 2)};
      const box = [middle.x - w / 2, middle.y - LINE / 2, w, LINE];
      if (!isFree(box)) continue;
      taken.push(box);
      const label = svg("text", middle, text);
      const leader = () => [svg("path", {d: `M${x} ${y}l${right * reach} ${down * reach}`, stroke: "currentColor"}), svg("circle", {cx: x, cy: y, r: 2})];
      return placed.push(isNumbered ? svg("g", {class: "numbered", tabindex: 0}, ...leader(), label) : label);
    }
  }
  for (const [pixel, number, name] of numbered) {
    const isNamed = !named.has(shortName(name)) && place(pixel, `${number} ${shortName(name)}`.trim(), [10, 26, 44], true);
    if (!isNamed) place(pixel, String(number), [8, 20, 32, 46, 62, 80, 110, 150], true);
    named.add(shortName(name));
  }
  for (const [pixel, name, reach] of names) {
    if (placed.length < MOST_LABELS && !named.has(name) && place(pixel, name, [reach], false)) named.add(name);
  }
  return placed;
}

class MapView {
  constructor(root) {
    this.map = payload.maps[root.dataset.map];
    this.canvas = root.querySelector(".canvas");
    this.landmarks = this.map.marks.length ? payload.landmarks : [];
    // Areas and places take turns, so that neither crowds the other out.
    const names = (sites, reach) => sites.map(([point, name], turn) => [point, shortName(name), reach, turn]);
    this.names = [...names(payload.areas, 0), ...names(this.landmarks, 7)].sort((a, b) => a[3] - b[3]);
    [this.tiles, this.overlay, this.scale] = [svg("g"), svg("g"), svg("g")];
    this.ground = svg("g", {class: "ground", "fill-opacity": payload.tiles ? 0.45 : 1});
    this.dragged = svg("g", {}, this.tiles, this.ground, this.overlay);
    this.drawing = svg("svg", {}, this.dragged, this.scale);
    this.tip = element("div", {className: "tip", role: "status"});
    this.drawGround();
    this.canvas.append(this.drawing, this.tip);
    this.listen();
    root.querySelector(".tools").append(...this.buttons());
    root.querySelector(".legend").append(...this.map.legend.map(legendEntry));
    root.dataset.drawn = "";
  }

  drawGround() {
    const byTone = new Map(), thinning = payload.areas.length > 500 ? 0.5 : 1;
    function add(d, tone, about) {
      const key = JSON.stringify(tone);
      if (!byTone.has(key)) byTone.set(key, [tone, []]);
      byTone.get(key)[1].push(Object.assign(svg("path", {d}), {about}));
    }
    payload.areas.forEach(([, name, outline], at) => {
      const [tone, note] = this.map.areas[at] ?? this.map.other_areas;
      add(outline, {...tone, width: tone.width * thinning}, [name, note]);
    });
    for (const [outline, tone] of this.map.shapes) add(outline, tone);
    for (const [tone, paths] of byTone.values()) this.ground.append(layer(tone, paths));
  }

  buttons() {
    const controls = {
      "+": ["Zoom in", () => this.move(0, 0, 0.5)], "−": ["Zoom out", () => this.move(0, 0, 2)],
      "←": ["Move west", () => this.move(-STEP, 0)], "↑": ["Move north", () => this.move(0, -STEP)],
      "↓": ["Move south", () => this.move(0, STEP)], "→": ["Move east", () => this.move(STEP, 0)],
      Reset: ["Reset the map", () => this.reset()],
    };
    const keys = {ArrowLeft: "←", ArrowUp: "↑", ArrowDown: "↓", ArrowRight: "→", "+": "+", "-": "−"};
    this.canvas.onkeydown = event => {
      if (!keys[event.key] || event.target !== this.canvas || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      controls[keys[event.key]][1]();
    };
    return Object.entries(controls).map(([text, [ariaLabel, act]]) => Object.assign(button(text, act), {ariaLabel}));
  }

  // A mouse drags the map. A finger only points, so that it can still scroll the page.
  listen() {
    let start;
    const travel = event => [event.clientX - start.clientX, event.clientY - start.clientY];
    this.canvas.onpointerdown = event => {
      if (event.pointerType === "touch" || event.button) return this.point(event.clientX, event.clientY);
      start = event;
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = event => {
      if (!start) return this.point(event.clientX, event.clientY);
      this.tip.replaceChildren();
      this.dragged.setAttribute("transform", `translate(${travel(event)})`);
    };
    this.canvas.onpointerup = event => start && this.move(...travel(event).map(pixels => -pixels));
    this.canvas.onlostpointercapture = () => (start = this.dragged.removeAttribute("transform"));
    this.canvas.onpointerleave = event => event.pointerType === "touch" || this.tip.replaceChildren();
    this.canvas.addEventListener("focusout", () => this.tip.replaceChildren());
    // A frame later, the browser has scrolled to what took the focus.
    this.canvas.addEventListener("focusin", ({target}) => target === this.canvas || requestAnimationFrame(() => {
      const dot = target.querySelector("circle").getBoundingClientRect();
      this.point(dot.x + dot.width / 2, dot.y + dot.height / 2);
    }));
  }

  point(x, y) {
    const found = new Map(document.elementsFromPoint(x, y).map(part => part.about).filter(Boolean));
    this.tip.replaceChildren(...[...found].slice(0, 2).map(([name, note]) => element("p", {}, element("b", {}, name), note)));
    const frame = this.canvas.getBoundingClientRect(), [left, top] = [x - frame.x, y - frame.y];
    const inward = (at, room) => (at < room / 2 ? "10px" : "calc(-100% - 10px)");
    Object.assign(this.tip.style, {left: `${left}px`, top: `${top}px`, translate: `${inward(left, frame.width)} ${inward(top, frame.height)}`});
  }

  reset(size) {
    const [west, south, east, north] = this.map.frame;
    const [width, height] = (this.size = size ?? (this.canvas.clientHeight > 100 ? [this.canvas.clientWidth, this.canvas.clientHeight] : PRINTED_SIZE));
    this.drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.show([(west + east) / 2, (south + north) / 2], 1.16 * Math.max((east - west) / width, (north - south) / height, SMALLEST_SPAN / width));
  }

  move(right, down, zoom = 1) {
    const [x, y] = this.middle;
    this.show([x + right * this.perPixel, y - down * this.perPixel], Math.min(Math.max(zoom * this.perPixel, 0.05), WORLD / TILE));
  }

  pixel([x, y]) {
    return [this.size[0] / 2 + (x - this.middle[0]) / this.perPixel, this.size[1] / 2 - (y - this.middle[1]) / this.perPixel];
  }

  show(middle, perPixel) {
    Object.assign(this, {middle, perPixel});
    this.ground.setAttribute("transform", `translate(${this.pixel([0, 0])}) scale(${1 / perPixel} ${-1 / perPixel})`);
    for (const pattern of this.ground.querySelectorAll("pattern")) pattern.setAttribute("patternTransform", `scale(${perPixel} ${-perPixel})`);
    const inView = sites => sites.map(([point, ...rest]) => [this.pixel(point), ...rest]).filter(([pixel]) => pixel.every((at, side) => at > 0 && at < this.size[side]));
    const dots = inView(this.landmarks).map(([[cx, cy]]) => svg("circle", {cx, cy, r: 1.5, fill: "#7d8894"}));
    const marks = inView(this.map.marks).map(([pixel, tone, size, ...about]) => Object.assign(svg("path", {
      d: MARKERS[tone.marker], transform: `translate(${pixel}) scale(${0.5 + 1.5 * size})`, "vector-effect": "non-scaling-stroke", "fill-opacity": 0.85, ...paint(tone),
    }), {about}));
    this.overlay.replaceChildren(...dots, ...marks, ...placedLabels(inView(this.map.numbered), inView(this.names), this.size));
    this.drawScale();
    if (payload.tiles) this.drawTiles();
  }

  drawScale() {
    // Mercator stretches distances by the secant of the latitude.
    const metresInPixel = this.perPixel / Math.cosh((payload.origin[1] + this.middle[1]) / EARTH);
    const most = 0.25 * this.size[0] * metresInPixel, power = 10 ** Math.floor(Math.log10(most));
    const metres = power * [5, 2, 1].find(step => step * power <= most), length = metres / metresInPixel, y = this.size[1] - 26;
    const name = metres >= 1000 ? `${counted(metres / 1000)} km` : `${counted(metres)} m`;
    this.scale.replaceChildren(svg("path", {class: "bar", d: `M10 ${y}h${length}`, stroke: "currentColor", "stroke-width": 2}), svg("text", {x: 10 + length / 2, y: y + 13}, name));
  }

  drawTiles() {
    const z = Math.min(Math.max(Math.round(Math.log2(WORLD / TILE / this.perPixel)), 0), DEEPEST_TILES), count = 2 ** z;
    const side = WORLD / count / this.perPixel, corner = this.pixel([-WORLD / 2 - payload.origin[0], WORLD / 2 - payload.origin[1]]);
    const [columns, rows] = corner.map((start, at) => Array.from({length: this.size[at] / side + 2}, (_, step) => Math.floor(-start / side) + step));
    this.tiles.replaceChildren(...rows.filter(y => y >= 0 && y < count).flatMap(y => columns.map(x => {
      const href = payload.tiles.replace(/\{([xyz])\}/gi, (_, name) => ({x: ((x % count) + count) % count, y, z})[name.toLowerCase()]);
      return svg("image", {href, x: corner[0] + x * side, y: corner[1] + y * side, width: side + 0.5, height: side + 0.5});
    })));
  }
}

const mapViews = new WeakMap();

function drawMap(root, size) {
  if (!mapViews.has(root)) mapViews.set(root, new MapView(root));
  mapViews.get(root).reset(size);
}

// A map is drawn once it has a size, and again when that changes, as when a phone is turned.
function showMap(root) {
  let width = 0;
  new ResizeObserver(() => {
    if (!root.clientWidth || root.clientWidth === width || matchMedia("print").matches) return;
    width = root.clientWidth;
    requestAnimationFrame(() => unfolded || drawMap(root));
  }).observe(root);
}
