// The page on which clusters are named. It holds the pick, and shows the work in the lists and the panes.

const SPAN_AROUND_A_PLACE = 64; // in dots of the map

class NamingPage {
  #work = new Work(data.storageKey, firstState());
  viewer;

  #clustersById = new Map(data.clusters.map((cluster) => [cluster.id, cluster]));
  #rows = new Map();
  #classList = new ClassList(this.#work, (name) => this.#namePicked(name));
  #legend = new Map();
  #picked = null;
  #places = []; // where the picked cluster lies
  #visits = 0; // to those places

  constructor(ids) {
    this.viewer = new Viewer(ids);
    for (const cluster of data.clusters) {
      const onPick = () => this.#pick(cluster);
      const onEnter = (event) => this.#goOn(event);
      this.#rows.set(cluster, new ClusterRow(cluster, this.#work, onPick, onEnter));
    }
    finishTypingOnLeaving();
    setUpHandover(this.#work, namesTable, readNames);
    this.#setUpViewBar();
    this.#setUpPicking();
    this.#work.onChange(() => this.#showWork());
    this.#showWork();
  }

  #setUpViewBar() {
    const hasImage = data.renderings.length > 0;
    byId("image").hidden = !hasImage;
    byId("panes-shown").hidden = !hasImage;
    byId("rendering").hidden = !hasImage;
    byId("rendering").append(...data.renderings.map((rendering) => make("option", {}, rendering.title)));
    byId("rendering").onchange = () => this.showImage();
    byId("panes-shown").onchange = () => {
      for (const pane of this.viewer.panes) {
        pane.hidden = !byId("panes-shown").value.includes(pane.id);
      }
      this.viewer.resize();
    };
    byId("closer").onclick = () => this.viewer.zoomBy(ZOOM_STEP);
    byId("farther").onclick = () => this.viewer.zoomBy(1 / ZOOM_STEP);
    byId("fit").onclick = () => this.viewer.fit();
    this.viewer.resize();
    new ResizeObserver(() => this.viewer.resize()).observe(byId("panes"));
  }

  #setUpPicking() {
    for (const pane of this.viewer.panes) {
      listenToGestures(pane, this.viewer, (spot) => this.#enter(this.#clustersById.get(this.viewer.idAt(spot))));
    }
    onSingleClick(byId("next-unnamed"), () => this.#enterNextUnnamed());
    byId("find").onclick = () => this.#visitNextPlace();
    byId("unpick").onclick = () => this.#enter(null);
    byId("undo").onclick = () => this.#work.undo();
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") {
        this.#enter(null);
      } else if (isUndoKey(event)) {
        event.preventDefault();
        this.#work.undo();
      }
    });
  }

  async showImage() {
    const rendering = data.renderings[byId("rendering").selectedIndex];
    if (rendering) {
      await this.viewer.showImage(rendering.address);
    }
  }

  // Picking

  /** Pick a cluster and start typing its name, or with none undo the pick. */
  #enter(cluster) {
    if (cluster) {
      this.#rows.get(cluster).enter();
    } else if (byId("clusters").contains(document.activeElement)) {
      document.activeElement.blur();
    }
    this.#pick(cluster ?? null);
  }

  #pick(cluster) {
    if (cluster === this.#picked) {
      return;
    }
    this.#picked = cluster;
    this.#places = [];
    this.#visits = 0;
    if (cluster) {
      this.#places = placesOf(cluster, this.viewer.ids);
    }
    this.#showClusters();
  }

  /** Obey Enter in a cluster's field. After the last cluster comes the download. */
  #goOn(event) {
    const index = data.clusters.indexOf(this.#picked);
    if (isWithControl(event)) {
      this.#enterNextUnnamed();
    } else if (event.shiftKey) {
      this.#enter(data.clusters[Math.max(index - 1, 0)]);
    } else if (index + 1 < data.clusters.length) {
      this.#enter(data.clusters[index + 1]);
    } else {
      this.#enter(null);
      byId("download").focus();
    }
  }

  #namePicked(name) {
    if (this.#picked) {
      this.#work.change((state) => nameCluster(state, this.#picked, name));
    }
  }

  #enterNextUnnamed() {
    const start = data.clusters.indexOf(this.#picked) + 1;
    const inTurn = [...data.clusters.slice(start), ...data.clusters.slice(0, start)];
    this.#enter(inTurn.find((cluster) => !this.#entryOf(cluster)));
  }

  #visitNextPlace() {
    this.viewer.goTo(this.#places[this.#visits % this.#places.length], SPAN_AROUND_A_PLACE);
    this.#visits += 1;
    this.#showClusters();
    byId("panes").scrollIntoView({ block: "nearest" });
  }

  // Showing

  #entryOf(cluster) {
    return this.#legend.get(this.#work.state.keys[cluster.id]);
  }

  #nameOf(cluster) {
    return this.#entryOf(cluster)?.name ?? "";
  }

  #colourOf(cluster) {
    return this.#entryOf(cluster)?.colour ?? greyFor(cluster);
  }

  #showWork() {
    this.#legend = legendOf(this.#work.state);
    this.#classList.show(this.#legend);
    const unnamed = data.clusters.filter((cluster) => !this.#entryOf(cluster));
    let progress = `All ${data.clusters.length} named`;
    if (unnamed.length > 0) {
      progress = `${unnamed.length} of ${data.clusters.length} unnamed: ${areaText(totalArea(unnamed))}`;
    }
    byId("progress").textContent = progress;
    byId("next-unnamed").disabled = unnamed.length === 0;
    this.#showClusters();
  }

  #showClusters() {
    for (const [cluster, row] of this.#rows) {
      row.show(this.#nameOf(cluster), this.#colourOf(cluster), cluster === this.#picked);
    }
    const lastVisited = Math.max(this.#visits - 1, 0) % this.#places.length;
    this.viewer.show((cluster) => this.#colourOf(cluster), this.#picked, this.#places[lastVisited]);
    byId("advice").hidden = Boolean(this.#picked);
    byId("picked").hidden = !this.#picked;
    if (this.#picked) {
      this.#showPicked(this.#picked);
    }
  }

  #showPicked(picked) {
    let title = `Cluster ${picked.code}`;
    if (picked.area === 0) {
      title += " has no pixels";
    } else if (data.bands.length > 0 && !picked.spectrum) {
      title += ": no spectrum";
    }
    byId("picked-title").textContent = title;
    byId("find").disabled = this.#places.length === 0;

    const nearest = picked.nearest.map((id) => this.#clustersById.get(id));
    byId("nearest").replaceChildren(...nearest.map((cluster) => this.#buttonFor(cluster)));
    if (nearest.length > 0) {
      byId("nearest").prepend("Like");
    }
    const lines = [];
    for (const cluster of [...nearest, picked].filter((candidate) => candidate.spectrum)) {
      lines.push({ values: cluster.spectrum, colour: this.#lineColourOf(cluster), isMain: cluster === picked });
    }
    const values = lines.flatMap((line) => line.values);
    drawSpectra(byId("spectrum"), data.bands, lines, Math.min(...values), Math.max(...values));
  }

  /** Return the colour of a cluster's spectrum. Greys could not be told apart, so an unnamed one has its own. */
  #lineColourOf(cluster) {
    if (cluster === this.#picked) {
      return HIGHLIGHT;
    }
    return this.#entryOf(cluster)?.colour ?? cluster.colour;
  }

  #buttonFor(cluster) {
    const button = make("button", {}, `${cluster.code} ${this.#nameOf(cluster)}`);
    button.style.borderLeftColor = this.#lineColourOf(cluster);
    // The field keeps the focus until the click, since leaving it may bring new buttons in place of this one.
    button.addEventListener("mousedown", (event) => event.preventDefault());
    onSingleClick(button, () => this.#enter(cluster));
    return button;
  }
}

/** Return the ids of the map's dots, which Python has deflated and written as base64. */
async function inflatedIds() {
  const deflated = Uint8Array.from(atob(data.ids), (character) => character.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

let page;

async function start() {
  page = new NamingPage(await inflatedIds());
  await page.showImage();
  byId("bench").dataset.ready = "yes";
}

start();
