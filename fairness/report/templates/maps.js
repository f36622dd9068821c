// Maps, drawn by BokehJS when their story is first opened. Positions are in Web Mercator's metres.

const INK = "#1c2733", BLUE = "#1f5f99", ORANGE = "#b8480f", EARTH = 6378137;
// A fill, and a hatch that tells it from the others without colour.
const TONES = {
  plain: ["#f3f4f5", " "], outside: ["#ffffff", " "], inside: ["#b4d0e8", " "], partly: ["#dfeaf5", "."],
  add: ["#fbe0c8", "/"], drop: ["#b4d0e8", "x"], more: ["#fbe0c8", " "], less: ["#dfeaf5", " "], fence: [null, " "],
};
const FONT = "12px", LETTER = 6.6, LINE = 15, SMALLEST_SPAN = 600, MOST_LABELS = 22;

let library;
function loadBokeh() {
  library ??= unpacked("map-library").then(async code => {
    const src = URL.createObjectURL(new Blob([await code.blob()], {type: "text/javascript"}));
    await new Promise(onload => document.body.append(element("script", {src, onload})));
    Bokeh.logger.set_level("warn");
  });
  return library;
}

function source(rows) {
  const columns = Object.keys(rows[0] ?? {}).map(name => [name, rows.map(row => row[name])]);
  return new Bokeh.ColumnDataSource({data: Object.fromEntries(columns)});
}
const fields = (...names) => Object.fromEntries(names.map(name => [name, {field: name}]));

function drawShapes(plot, shapes, line_color, line_width) {
  const rows = shapes.map(({rings, tone, name = "", note = ""}) => {
    const [xs, ys] = [0, 1].map(side => rings.map(part => part.map(ring => ring[side])));
    return {xs, ys, name, note, fill_color: TONES[tone][0], hatch_pattern: TONES[tone][1]};
  });
  return plot.multi_polygons({
    ...fields("xs", "ys", "fill_color", "hatch_pattern"), source: source(rows), line_color, line_width,
    fill_alpha: payload.tiles ? 0.45 : 1, hatch_color: "#5a6775", hatch_scale: 7, hatch_weight: 0.6,
  });
}

// Without an id in brackets, or a count of further venues.
function shortName(name) {
  const own = name.replace(/ \([^()]*\d[^()]*\)$| and [\d,]+ more$/, "");
  return own.length > 22 ? `${own.slice(0, 21)}…` : own;
}

// Numbers always show, on the nearest free spot. Names show where there is room.
function placedLabels(map, names, [west, south], perPixel, [width, height]) {
  const taken = [[0, 0, width * 0.42, 44]], placed = [];
  const inPixels = (x, y) => [(x - west) / perPixel, (y - south) / perPixel];
  const isFree = ([x, y, w, h]) => x > 0 && y > 0 && x + w < width && y + h < height &&
    taken.every(([a, b, c, d]) => x + w < a || a + c < x || y + h < b || b + d < y);
  function place(x, y, text, reaches, isNumbered) {
    const [left, up] = inPixels(x, y), w = text.length * LETTER + 4;
    for (const reach of reaches) for (const turn of [0, 4, 2, 6, 1, 3, 7, 5]) {
      const [dx, dy] = [Math.cos, Math.sin].map(side => reach * side(turn * Math.PI / 4));
      const box = [left + dx - w / 2 * (1 - dx / (reach || 1)), up + dy - LINE / 2 * (1 - dy / (reach || 1)), w, LINE];
      if (!isFree(box)) continue;
      taken.push(box);
      return placed.push({
        x: west + (box[0] + w / 2) * perPixel, y: south + (box[1] + LINE / 2) * perPixel, text,
        x0: x, y0: y, x1: x + dx * perPixel, y1: y + dy * perPixel, isNumbered,
      });
    }
  }
  const isInView = ([x, y]) => inPixels(x, y).every((at, side) => at > 0 && at < [width, height][side]);
  const numbered = map.numbered.filter(isInView), named = new Set();
  numbered.forEach(([x, y]) => taken.push([...inPixels(x, y).map(at => at - 5), 10, 10]));
  for (const [x, y, number, name] of numbered) {
    const isNamed = !named.has(shortName(name)) && place(x, y, `${number} ${shortName(name)}`.trim(), [10, 26, 44], true);
    if (!isNamed) place(x, y, String(number), [8, 20, 32, 46, 62, 80, 110, 150], true);
    named.add(shortName(name));
  }
  for (const [x, y, name, reach] of names.filter(isInView)) {
    if (placed.length < MOST_LABELS && !named.has(name) && place(x, y, name, [reach], false)) named.add(name);
  }
  return placed;
}

function drawLabels(plot) {
  const [plain, bold] = [source([]), source([])], blank = {x: [], y: [], text: [], x0: [], y0: [], x1: [], y1: []};
  plain.data = bold.data = blank;
  const text = {...fields("x", "y", "text"), text_font_size: FONT, text_align: "center", text_baseline: "middle", background_fill_color: "white"};
  plot.text({...text, source: plain, text_color: "#46525f", text_font_size: "11px", background_fill_alpha: 0.55});
  plot.segment({...fields("x0", "y0", "x1", "y1"), source: bold, line_color: INK});
  plot.scatter({x: {field: "x0"}, y: {field: "y0"}, source: bold, size: 4, fill_color: INK, line_color: null});
  plot.text({...text, source: bold, text_color: INK, text_font_style: "bold", background_fill_alpha: 0.9});
  return labels => [plain, bold].forEach((own, isBold) => {
    const rows = labels.filter(label => label.isNumbered === Boolean(isBold));
    own.data = rows.length ? source(rows).data : blank;
  });
}

function drawLayers(plot, map) {
  if (payload.tiles) plot.add_renderers(new Bokeh.TileRenderer({tile_source: new Bokeh.WMTSTileSource({url: payload.tiles})}));
  const own = new Map(map.areas.map(([at, tone, note]) => [at, {tone, note}]));
  const note = {inside: "Inside the fence", outside: "Outside the fence"}[map.ground];
  const areas = payload.areas.map(([name, , rings], at) => ({name, rings, tone: map.ground, note, ...own.get(at)}));
  const hovered = [];
  if (areas.length) hovered.push(drawShapes(plot, areas, "#9aa5b1", areas.length > 500 ? 0.25 : 0.6));
  if (map.shapes.length) {
    const isFence = map.shapes[0][1] === "fence";
    drawShapes(plot, map.shapes.map(([rings, tone]) => ({rings, tone})), isFence ? INK : "#9aa5b1", isFence ? 2.5 : 0.6);
  }
  if (map.marks.length && payload.landmarks.length) {
    const dots = payload.landmarks.map(([, x, y]) => ({x, y}));
    plot.scatter({...fields("x", "y"), source: source(dots), size: 3, fill_color: "#7d8894", line_color: null});
  }
  if (map.marks.length) {
    const marks = map.marks.map(([x, y, tone, size, name, note]) => ({
      x, y, name, note, size: 5 + 15 * size,
      marker: tone === "more" ? "triangle" : "inverted_triangle", fill_color: tone === "more" ? ORANGE : "white", line_color: tone === "more" ? ORANGE : BLUE,
    }));
    hovered.push(plot.scatter({...fields("x", "y", "size", "marker", "fill_color", "line_color"), source: source(marks), fill_alpha: 0.85, line_width: 1.3}));
  }
  // Bokeh escapes what it puts in place of a field.
  const tooltips = '<div style="max-width: 240px; font-size: 13px"><b>@name</b><br>@note</div>';
  plot.add_tools(new Bokeh.HoverTool({renderers: hovered, tooltips, limit: 2}));
}

// A map is drawn once it has a size, and again when that changes, as when a phone is turned.
function showMap(root) {
  const canvas = root.querySelector(".canvas"), tools = element("p", {className: "tools"});
  canvas.after(tools);
  if (payload.tiles) root.append(element("p", {className: "note"}, document.getElementById("map-library").dataset.credit));
  let width = 0, drawing = loadBokeh();
  new ResizeObserver(() => (drawing = drawing.then(async view => {
    if (!canvas.clientWidth || canvas.clientWidth === width) return view;
    width = canvas.clientWidth;
    view?.remove();
    view = await drawMap(payload.maps[root.dataset.map], canvas, tools);
    root.dataset.drawn = "";
    return view;
  }))).observe(canvas);
}

function drawMap(map, canvas, tools) {
  const size = [canvas.clientWidth, canvas.clientHeight], [west, south, east, north] = map.frame;
  const x_range = new Bokeh.Range1d(), y_range = new Bokeh.Range1d(), metres = new Bokeh.Range1d();
  const plot = Bokeh.Plotting.figure({
    width: size[0], height: size[1], x_range, y_range, min_border: 0, toolbar_location: null, outline_line_color: null,
    x_axis_type: null, y_axis_type: null, tools: matchMedia("(pointer: fine)").matches ? "pan" : "",
  });
  drawLayers(plot, map);
  const setLabels = drawLabels(plot);
  plot.add_layout(new Bokeh.ScaleBar({range: metres, unit: "m", location: "bottom_left", bar_length: 0.18, margin: 4, padding: 4, label_text_font_size: FONT, border_line_color: null, background_fill_alpha: 0.8}));
  // Areas and places take turns, so that neither crowds the other out.
  const landmarks = map.marks.length ? payload.landmarks : [];
  const kinds = [payload.areas.map(([name, [x, y]]) => [x, y, shortName(name), 0]), landmarks.map(([name, x, y]) => [x, y, shortName(name), 7])];
  const names = kinds.flatMap(kind => kind.map((name, turn) => [...name, turn])).sort((a, b) => a[4] - b[4]);

  const perPixel = () => (x_range.end - x_range.start) / size[0];
  function relabel() {
    // Mercator stretches distances by the secant of the latitude.
    metres.setv({start: 0, end: (x_range.end - x_range.start) / Math.cosh((y_range.start + y_range.end) / 2 / EARTH)});
    setLabels(placedLabels(map, names, [x_range.start, y_range.start], perPixel(), size));
  }
  function show(x, y, scale) {
    [[x_range, x], [y_range, y]].forEach(([range, middle], side) => range.setv({start: middle - scale * size[side] / 2, end: middle + scale * size[side] / 2}));
    relabel();
  }
  const move = (right, up, zoom) => show((x_range.start + x_range.end) / 2 + right * perPixel(), (y_range.start + y_range.end) / 2 + up * perPixel(), zoom * perPixel());
  const reset = () => show((west + east) / 2, (south + north) / 2, 1.16 * Math.max((east - west) / size[0], (north - south) / size[1], SMALLEST_SPAN / size[0]));
  const controls = {
    "+": ["Zoom in", () => move(0, 0, 0.5)], "−": ["Zoom out", () => move(0, 0, 2)],
    "←": ["Move west", () => move(-120, 0, 1)], "↑": ["Move north", () => move(0, 120, 1)],
    "↓": ["Move south", () => move(0, -120, 1)], "→": ["Move east", () => move(120, 0, 1)], Reset: ["Reset the map", reset],
  };
  const buttons = Object.entries(controls).map(([text, [ariaLabel, act]]) => Object.assign(button(text, act), {ariaLabel}));
  tools.replaceChildren(...buttons);
  canvas.onpointerup = relabel;
  reset();
  return Bokeh.Plotting.show(plot, canvas);
}
