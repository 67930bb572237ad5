// A small chart of spectra, in an <svg> element.

const CHART_MARGINS = { left: 46, right: 22, top: 8, bottom: 18 };
const BAND_TITLE_WIDTH = 50;
const BAND_TITLE_LETTERS = 7;

/**
 * Draw lines over the bands, between the values `low` and `high`. Each line is { values, colour, isMain }.
 *
 * What was drawn before goes, even if there are no lines.
 */
function drawSpectra(svg, bands, lines, low, high) {
  svg.replaceChildren();
  if (lines.length === 0) {
    return;
  }
  const { left, right, top, bottom } = CHART_MARGINS;
  const width = Math.max(svg.clientWidth - left - right, BAND_TITLE_WIDTH);
  const height = svg.clientHeight - top - bottom;
  const xOf = (band) => left + (width * band) / Math.max(bands.length - 1, 1);
  const yOf = (value) => top + (height * (high - value)) / (high - low || 1);

  for (const value of [low, high]) {
    addShape(svg, "line", { x1: left, x2: left + width, y1: yOf(value), y2: yOf(value), stroke: "#ddd" });
    addShape(svg, "text", { x: left - 6, y: yOf(value) + 3, "text-anchor": "end" }, Number(value.toPrecision(3)));
  }
  const titles = shortTitles(bands);
  const bandsPerTitle = Math.ceil(((bands.length - 1) * BAND_TITLE_WIDTH) / width) || 1;
  for (let band = 0; band < bands.length; band += bandsPerTitle) {
    const place = { x: xOf(band), y: top + height + 14, "text-anchor": "middle" };
    addShape(svg, "text", place, titles[band]);
  }

  for (const line of lines) {
    const corners = line.values.map((value, band) => `${xOf(band)},${yOf(value)}`);
    if (corners.length === 1) {
      corners.push(`${left + width},${yOf(line.values[0])}`); // A lone band is shown as a level line.
    }
    const path = { points: corners.join(" "), fill: "none", "stroke-linejoin": "round" };
    if (line.isMain) {
      addShape(svg, "polyline", { ...path, stroke: "#222", "stroke-width": 4.5 });
      addShape(svg, "polyline", { ...path, stroke: line.colour, "stroke-width": 2.5, class: "main" });
    } else {
      addShape(svg, "polyline", { ...path, stroke: line.colour, "stroke-width": 1.3 });
    }
  }
}

/** Return the beginnings of the bands' titles, or their ends if those differ more, as in NDVI_2023-06. */
function shortTitles(bands) {
  const beginnings = bands.map((title) => title.slice(0, BAND_TITLE_LETTERS));
  const ends = bands.map((title) => title.slice(-BAND_TITLE_LETTERS));
  if (new Set(ends).size > new Set(beginnings).size) {
    return ends;
  }
  return beginnings;
}

function addShape(svg, tag, attributes, text = "") {
  const shape = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) {
    shape.setAttribute(name, value);
  }
  shape.textContent = text;
  svg.append(shape);
}
