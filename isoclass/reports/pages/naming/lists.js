// The list of clusters and the list of classes. Rows are updated where they stand, so that no click or focus is lost.

const AREA_FORMAT = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const WHOLE_UNITS_FROM = 1000;
const NARROW_SCREEN = matchMedia("(max-width: 760px)"); // as in page.css

function areaText(area) {
  let shown = area;
  if (area >= WHOLE_UNITS_FROM) {
    shown = Math.round(area);
  }
  return `${AREA_FORMAT.format(shown)} ${data.unit}`;
}

/** One cluster: its number and colour, a field for its name, and its area. */
class ClusterRow {
  #row;
  #button;
  #field;

  /** `onPick` is called when the user comes to the row, and `onEnter` with the event of that key. */
  constructor(cluster, work, onPick, onEnter) {
    const properties = { placeholder: "unnamed", ariaLabel: `Name of cluster ${cluster.code}`, enterKeyHint: "next" };
    this.#field = new NameField(properties, (name) => work.change((state) => nameCluster(state, cluster, name)));
    const input = this.#field.input;
    input.addEventListener("focus", onPick);
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) {
        event.preventDefault();
        onEnter(event);
      }
    });

    this.#button = make("button", { tabIndex: -1, onclick: () => input.focus({ preventScroll: true }) }, cluster.code);
    const area = make("span", { className: "area one-line" }, areaText(cluster.area));
    offerCompletions(input, area, work);
    this.#row = make("div", { className: "row", role: "listitem" }, this.#button, input, area);
    byId("clusters").append(this.#row);
  }

  show(name, colour, isPicked) {
    this.#field.show(name);
    this.#button.style.borderLeftColor = colour;
    this.#row.classList.toggle("picked", isPicked);
  }

  /** Bring the row into the list's view and start typing in it. The page itself does not scroll. */
  enter() {
    this.#reveal();
    this.#field.input.focus({ preventScroll: true });
    requestAnimationFrame(() => this.#reveal()); // Firefox may scroll back to what was typed just before.
  }

  #reveal() {
    const list = byId("clusters").getBoundingClientRect();
    const row = this.#row.getBoundingClientRect();
    // On a phone the row goes to the top, where it is next to the map and clear of the keyboard.
    if (row.top < list.top || NARROW_SCREEN.matches) {
      byId("clusters").scrollTop -= Math.ceil(list.top - row.top);
    } else if (row.bottom > list.bottom) {
      byId("clusters").scrollTop += Math.ceil(row.bottom - list.bottom);
    }
  }
}

/**
 * Let Tab complete the name of a class, which `note` shows in place of its own text meanwhile.
 *
 * A menu of names would cover the next rows, and catch the clicks that are meant for them.
 */
function offerCompletions(input, note, work) {
  const ownText = note.textContent;
  let completion;
  const offer = (name) => {
    completion = name;
    note.textContent = ownText;
    if (completion) {
      note.textContent = `Tab: ${completion}`;
    }
  };
  input.addEventListener("input", () => offer(completionOf(work.state, input.value)));
  input.addEventListener("blur", () => offer(undefined));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Tab" && !event.shiftKey && completion) {
      event.preventDefault();
      input.value = completion;
      offer(undefined);
    }
  });
}

/** One class: a button with its number, and fields for its colour and its name. */
class ClassRow {
  element;

  #name = "";
  #number = make("button", { className: "number", title: "Give the picked cluster this class" });
  #colour = make("input", { type: "color" });
  #field;
  #area = make("span", { className: "area" });

  /** `onChoose` gets the class's name when its button is pressed. */
  constructor(work, onChoose) {
    onSingleClick(this.#number, () => onChoose(this.#name));
    this.#field = new NameField({}, (name) => work.change((state) => renameClass(state, this.#name, name)));
    this.#colour.addEventListener("change", () => {
      work.change((state) => recolourClass(state, this.#name, this.#colour.value));
    });
    const parts = [this.#number, this.#colour, this.#field.input, this.#area];
    this.element = make("div", { className: "row", role: "listitem" }, ...parts);
  }

  get name() {
    return this.#name;
  }

  show(entry) {
    this.#name = entry.name;
    this.#number.textContent = entry.number;
    this.#colour.value = entry.colour;
    this.#colour.disabled = entry.number === 0;
    this.#colour.ariaLabel = `Colour of ${entry.name}`;
    this.#field.show(entry.name);
    this.#field.input.ariaLabel = `Name of class ${entry.number}`;
    this.#area.textContent = areaText(entry.area);
  }
}

class ClassList {
  #work;
  #onChoose;
  #rows = [];

  constructor(work, onChoose) {
    this.#work = work;
    this.#onChoose = onChoose;
  }

  show(legend) {
    const entries = [...legend.values()];
    while (this.#rows.length < entries.length) {
      const row = new ClassRow(this.#work, this.#onChoose);
      this.#rows.push(row);
      byId("classes").append(row.element);
    }
    // The row that goes is that of the class that went. Any other may be the one that the user has just clicked.
    while (this.#rows.length > entries.length) {
      const index = this.#rows.findIndex((row) => !legend.has(nameKey(row.name)));
      const [row] = this.#rows.splice(index, 1);
      row.element.remove();
    }
    entries.forEach((entry, index) => this.#rows[index].show(entry));
  }
}
