// The two panes that show the same ground: the image, and the map in the colours that recode will give it.
// Only the dots on the screen are coloured, so the size of the scene costs nothing.

const NODATA = 255;
const OFF_THE_MAP = -1;
const MOST_ZOOM = 60; // dots of the screen to one of the map
const FEW_DOTS = 300; // A picked cluster that lights fewer dots of the screen gets a ring around it.
const STRIPE_WIDTH = 3;

/** Return a colour as the four bytes of an opaque dot, in the order in which a Uint32Array holds them. */
function packed(colour) {
  const bytes = Uint8Array.of(...channelsOf(colour), 255);
  return new Uint32Array(bytes.buffer)[0];
}

class Viewer {
  /** The id of the cluster at each dot of the map, row after row. */
  ids;

  #imagePane = byId("image");
  #mapPane = byId("map");
  #imageDots = null;
  #colours = new Uint32Array(NODATA + 1);
  #pickedId = null;
  #ringed = null;

  // The size of a pane in its own dots, and the place on the map that lies at its middle.
  #width = 0;
  #height = 0;
  #density = 1;
  #centre = { x: data.width / 2, y: data.height / 2 };
  #magnification = 1; // beyond that at which the whole map fits

  constructor(ids) {
    this.ids = ids;
    this.#colours[0] = packed(UNCLASSIFIED_COLOUR);
    this.#colours[NODATA] = packed("#ffffff");
  }

  get panes() {
    return [this.#imagePane, this.#mapPane];
  }

  /** The dots of a pane that one dot of the map takes. */
  get zoom() {
    return this.#fittingZoom * this.#magnification;
  }

  get #fittingZoom() {
    return Math.min(this.#width / data.width, this.#height / data.height);
  }

  /** Show the clusters in the colours of `colourOf`. The `picked` one is lit, and ringed at `place` if small. */
  show(colourOf, picked, place) {
    for (const cluster of data.clusters) {
      this.#colours[cluster.id] = packed(colourOf(cluster));
    }
    this.#pickedId = picked?.id ?? null;
    this.#ringed = place;
    this.#draw();
  }

  async showImage(address) {
    const sheet = make("canvas", { width: data.width, height: data.height }).getContext("2d");
    sheet.drawImage(await decodedImage(address), 0, 0);
    this.#imageDots = new Uint32Array(sheet.getImageData(0, 0, data.width, data.height).data.buffer);
    this.#draw();
  }

  /** Follow a change in the size of the panes. */
  resize() {
    for (const pane of this.#visiblePanes()) {
      this.#density = matchScreen(pane);
      this.#width = pane.width;
      this.#height = pane.height;
    }
    this.#draw();
  }

  fit() {
    this.#centre = { x: data.width / 2, y: data.height / 2 };
    this.#magnification = 1;
    this.#draw();
  }

  /** Put a place of the map in the middle, with about `span` of the map's dots across the pane. */
  goTo(place, span) {
    this.#centre = { ...place };
    this.#setZoom(Math.min(this.#width, this.#height) / span);
    this.#draw();
  }

  /** Drag the map by so many CSS pixels. */
  pan(across, down) {
    this.#centre.x = clamp(this.#centre.x - (across * this.#density) / this.zoom, 0, data.width);
    this.#centre.y = clamp(this.#centre.y - (down * this.#density) / this.zoom, 0, data.height);
    this.#draw();
  }

  /** Zoom about a spot, which is given in CSS pixels from the middle of a pane. */
  zoomBy(factor, spot = { x: 0, y: 0 }) {
    const before = this.zoom;
    this.#setZoom(before * factor);
    const growth = this.zoom / before - 1;
    this.pan(-spot.x * growth, -spot.y * growth);
  }

  /** Return the id under a spot, which is given in CSS pixels from the middle of a pane. */
  idAt(spot) {
    const column = this.#columnAt(Math.floor(this.#width / 2 + spot.x * this.#density));
    const row = this.#rowAt(Math.floor(this.#height / 2 + spot.y * this.#density));
    if (column === OFF_THE_MAP || row === OFF_THE_MAP) {
      return NODATA;
    }
    return this.ids[row * data.width + column];
  }

  #setZoom(zoom) {
    this.#magnification = Math.max(Math.min(zoom, MOST_ZOOM) / this.#fittingZoom, 1);
  }

  #visiblePanes() {
    return this.panes.filter((pane) => !pane.hidden);
  }

  #columnAt(x) {
    return dotWithin(this.#centre.x + (x + 0.5 - this.#width / 2) / this.zoom, data.width);
  }

  #rowAt(y) {
    return dotWithin(this.#centre.y + (y + 0.5 - this.#height / 2) / this.zoom, data.height);
  }

  #draw() {
    if (this.#width === 0 || this.#height === 0) {
      return;
    }
    const image = new ImageData(this.#width, this.#height);
    const map = new ImageData(this.#width, this.#height);
    const imageDots = new Uint32Array(image.data.buffer);
    const mapDots = new Uint32Array(map.data.buffer);
    const isPicked = this.#paintGround(imageDots, mapDots);
    const pickedCount = this.#lightUp(isPicked, imageDots, mapDots);
    this.#imagePane.getContext("2d").putImageData(image, 0, 0);
    this.#mapPane.getContext("2d").putImageData(map, 0, 0);
    if (this.#ringed && pickedCount < FEW_DOTS * this.#density ** 2) {
      this.panes.forEach((pane) => this.#drawRing(pane));
    }
  }

  /** Fill the dots of both panes, and return for each dot whether it shows the picked cluster. */
  #paintGround(imageDots, mapDots) {
    const width = this.#width;
    const columns = Int32Array.from({ length: width }, (_, x) => this.#columnAt(x));
    const isPicked = new Uint8Array(mapDots.length);
    for (let y = 0; y < this.#height; y++) {
      const row = this.#rowAt(y);
      if (row === OFF_THE_MAP) {
        continue;
      }
      for (let x = 0; x < width; x++) {
        if (columns[x] === OFF_THE_MAP) {
          continue;
        }
        const dot = y * width + x;
        const source = row * data.width + columns[x];
        const id = this.ids[source];
        mapDots[dot] = this.#colours[id];
        if (this.#imageDots) {
          imageDots[dot] = this.#imageDots[source];
        }
        if (id === this.#pickedId) {
          isPicked[dot] = 1;
        }
      }
    }
    return isPicked;
  }

  /**
   * Outline the picked cluster on the image, and stripe it on the map, so that what lies under it still shows.
   *
   * Return how many dots it takes.
   */
  #lightUp(isPicked, imageDots, mapDots) {
    const width = this.#width;
    const highlight = packed(HIGHLIGHT);
    const stripe = Math.round(STRIPE_WIDTH * this.#density);
    let count = 0;
    for (let dot = 0; dot < isPicked.length; dot++) {
      if (!isPicked[dot]) {
        continue;
      }
      count += 1;
      const isInside = isPicked[dot - 1] && isPicked[dot + 1] && isPicked[dot - width] && isPicked[dot + width];
      const diagonal = (dot % width) + Math.floor(dot / width);
      const isOnStripe = diagonal % (3 * stripe) < stripe;
      if (!isInside) {
        imageDots[dot] = highlight;
      }
      if (!isInside || isOnStripe) {
        mapDots[dot] = highlight;
      }
    }
    return count;
  }

  #drawRing(pane) {
    const RADIUS = 14;
    const x = this.#width / 2 + (this.#ringed.x - this.#centre.x) * this.zoom;
    const y = this.#height / 2 + (this.#ringed.y - this.#centre.y) * this.zoom;
    const context = pane.getContext("2d");
    context.beginPath();
    context.arc(x, y, RADIUS * this.#density + this.zoom, 0, 2 * Math.PI);
    strokeVisibly(context, this.#density);
  }
}

/** Return the dot in which a place lies, along a side of the map that has `length` dots. */
function dotWithin(place, length) {
  if (place < 0 || place >= length) {
    return OFF_THE_MAP;
  }
  return Math.floor(place);
}
