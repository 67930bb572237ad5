// What is shown of each image: a close and a wide view around the point, and the spectrum of its pixel.

const OTHER_SPECTRUM_COLOUR = "#999999";
const RARE_SHARE = 0.02; // Only so many of the points make a chart reach beyond its usual range.

// These are in CSS pixels.
const SMALLEST_OUTLINE = 10; // A smaller pixel is pointed at instead.
const OUTLINE_GAP = 1.5;
const POINTER_GAP = 4;
const POINTER_LENGTH = 10;

class ImagePanel {
  #image;
  #others;
  #range;
  #canvases = [make("canvas", { ariaLabel: "The close view" }), make("canvas", { ariaLabel: "The wide view" })];
  #caption = make("div", { className: "caption one-line" });
  #chartCaption = make("div", { className: "caption one-line hint" });
  #chart = document.createElementNS("http://www.w3.org/2000/svg", "svg");

  constructor(image) {
    this.#image = image;
    const hasSameBands = (other) => JSON.stringify(other.bands) === JSON.stringify(image.bands);
    this.#others = data.images.filter((other) => other !== image && hasSameBands(other));
    this.#range = usualRange([image, ...this.#others]);
    this.#chart.classList.add("spectrum");
    const views = make("div", { className: "views" }, this.#caption, ...this.#canvases);
    byId("images").append(views, make("div", { className: "chart" }, this.#chartCaption, this.#chart));
  }

  /** Return the close and the wide picture around a point, or none if the point is off the image. */
  async picturesAt(index, rendering) {
    const sight = this.#image.sights[index];
    if (!sight) {
      return [];
    }
    return Promise.all(sight.addresses[this.#nearestRendering(rendering)].map(decodedImage));
  }

  show(index, rendering, pictures, isOutlined) {
    const sight = this.#image.sights[index];
    const title = make("strong", {}, this.#image.title);
    if (sight?.spectrum) {
      this.#caption.replaceChildren(title, ` · ${this.#image.renderings[this.#nearestRendering(rendering)]}`);
    } else {
      this.#caption.replaceChildren("No data here in ", title);
    }
    this.#caption.title = this.#caption.textContent;
    this.#caption.classList.toggle("warning", !sight?.spectrum);

    this.#canvases.forEach((canvas, view) => {
      const density = matchScreen(canvas); // This also clears it.
      if (!sight) {
        return;
      }
      const groundToCanvas = new DOMMatrix().translate(canvas.width / 2, canvas.height / 2);
      groundToCanvas.scaleSelf(canvas.width / this.#image.spans[view]);
      drawPicture(canvas, pictures[view], groundToCanvas.multiply(new DOMMatrix(sight.transforms[view])));
      if (isOutlined) {
        drawOutline(canvas, groundToCanvas.multiply(new DOMMatrix([...data.shapes[index], 0, 0])), density);
      }
    });
    this.#showSpectrum(index);
  }

  /** Return the chosen rendering, or the last one of an image that has fewer. */
  #nearestRendering(rendering) {
    return Math.min(rendering, this.#image.renderings.length - 1);
  }

  #showSpectrum(index) {
    const lines = [];
    const spectrum = this.#image.sights[index]?.spectrum;
    if (spectrum) {
      for (const values of this.#others.map((other) => other.sights[index]?.spectrum).filter(Boolean)) {
        lines.push({ values, colour: OTHER_SPECTRUM_COLOUR });
      }
      lines.push({ values: spectrum, colour: HIGHLIGHT, isMain: true });
    }
    let caption = `Spectrum in ${this.#image.title}`;
    if (lines.length > 1) {
      caption += "; others in grey";
    }
    this.#chartCaption.textContent = caption;
    const values = [...this.#range, ...lines.flatMap((line) => line.values)];
    drawSpectra(this.#chart, this.#image.bands, lines, Math.min(...values), Math.max(...values));
  }
}

/** Return the low and the high end of a chart that suits nearly every point, so that dark ones lie low in it. */
function usualRange(images) {
  const spectra = images.flatMap((image) => image.sights.map((sight) => sight?.spectrum)).filter(Boolean);
  const lows = Float64Array.from(spectra, (spectrum) => Math.min(...spectrum)).sort();
  const highs = Float64Array.from(spectra, (spectrum) => Math.max(...spectrum)).sort().reverse();
  const rareCount = Math.floor(RARE_SHARE * spectra.length);
  return [lows[rareCount], highs[rareCount]];
}

/** Draw a picture as a unit square, so that it covers the same ground however many dots it has. */
function drawPicture(canvas, picture, squareToCanvas) {
  const context = canvas.getContext("2d");
  context.imageSmoothingEnabled = false;
  context.setTransform(squareToCanvas);
  context.drawImage(picture, 0, 0, 1, 1);
  context.resetTransform();
}

/** Outline the point's pixel from outside, so that all of it shows. One that is too small for that is pointed at. */
function drawOutline(canvas, pixelToCanvas, density) {
  const context = canvas.getContext("2d");
  const side = Math.hypot(pixelToCanvas.a, pixelToCanvas.b) / density;
  context.setTransform(pixelToCanvas);
  context.beginPath();
  if (side >= SMALLEST_OUTLINE) {
    const reach = 0.5 + OUTLINE_GAP / side;
    context.rect(-reach, -reach, 2 * reach, 2 * reach);
  } else {
    const near = 0.5 + POINTER_GAP / side;
    const far = near + POINTER_LENGTH / side;
    for (const [x, y] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      context.moveTo(near * x, near * y);
      context.lineTo(far * x, far * y);
    }
  }
  context.resetTransform();
  strokeVisibly(context, density);
}
