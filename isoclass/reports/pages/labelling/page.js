// The page on which a sample is labelled. It holds the point that is shown, and obeys the keys and the buttons.

const SHOWN_DECIMALS = 6; // of a coordinate
const BEFORE_THE_FIRST = -1; // in place of the index of a point

class LabellingPage {
  #work = new Work(data.storageKey, firstState());
  #panels = data.images.map((image) => new ImagePanel(image));
  #choices = new Choices((answer) => this.#give(answer));
  #index = 0;
  #lastIndex = null; // of the point that was answered last
  #isOutlined = true;
  #drawingCount = 0; // By this, a drawing knows that a newer one has begun.

  constructor() {
    byId("images").style.setProperty("--image-count", data.images.length);
    byId("count").textContent = POINT_COUNT;
    byId("number").max = POINT_COUNT;
    this.#offerRenderings();
    this.#listenToControls();
    addEventListener("keydown", (event) => this.#obeyKey(event));
    setUpHandover(this.#work, labelsTable, readLabels);
    this.#work.onChange(() => this.#showWork());
    const firstUnanswered = nextWith(this.#work.state, UNANSWERED, BEFORE_THE_FIRST);
    this.#goTo(firstUnanswered ?? 0);
    new ResizeObserver(() => this.#drawPoint()).observe(byId("images"));
  }

  #offerRenderings() {
    const [richest] = [...data.images].sort((one, other) => other.renderings.length - one.renderings.length);
    // The bands in "True colour (B4, B3, B2)" may differ from image to image, and so are left to the captions.
    const withoutBands = richest.renderings.map((title) => title.split(" (")[0]);
    byId("rendering").append(...withoutBands.map((title) => make("option", {}, title)));
    byId("rendering").hidden = withoutBands.length < 2;
  }

  #listenToControls() {
    byId("previous").onclick = () => this.#goTo(this.#index - 1);
    byId("next").onclick = () => this.#goTo(this.#index + 1);
    byId("go-on").onclick = () => this.#goOn();
    byId("clear").onclick = () => this.#clear();
    byId("undo").onclick = () => this.#undo();
    byId("images").onclick = () => this.#toggleOutline();
    byId("rendering").onchange = () => this.#drawPoint();
    byId("sought").onchange = () => this.#goOn();
    byId("number").onfocus = () => byId("number").select();
    byId("number").onchange = () => {
      const number = Math.round(byId("number").valueAsNumber) || this.#index + 1;
      this.#goTo(number - 1);
    };
    byId("adding").onsubmit = (event) => {
      event.preventDefault();
      this.#useTypedName(addClass);
    };
    byId("rename").onclick = () => {
      const oldName = this.#work.state.answers[this.#index];
      this.#useTypedName((state, name) => renameClass(state, oldName, name));
    };

    // A control that kept the focus would take the next key for itself.
    byId("point-bar").addEventListener("change", (event) => event.target.blur());
    byId("sought").addEventListener("change", (event) => event.target.blur());
    byId("bench").addEventListener("click", (event) => {
      const isByPointer = event.detail > 0;
      if (isByPointer) {
        event.target.closest("button")?.blur();
      }
    });
  }

  #obeyKey(event) {
    const isTyping = event.target instanceof HTMLInputElement;
    const isPressingButton = event.target instanceof HTMLButtonElement && event.key === "Enter";
    if (isTyping || isPressingButton) {
      return;
    }
    const action = this.#actionOf(event);
    if (action) {
      event.preventDefault();
      // A key that is held down may leaf through the points, but must not answer for those that nobody has seen.
      if (!event.repeat || event.key.startsWith("Arrow")) {
        action();
      }
    }
  }

  #actionOf(event) {
    if (isUndoKey(event)) {
      return () => this.#undo();
    }
    if (isWithControl(event) || event.altKey) {
      return undefined;
    }
    const answer = this.#choices.answerOf(event);
    if (answer !== undefined) {
      return () => this.#give(answer);
    }
    const actions = {
      arrowleft: () => this.#goTo(this.#index - 1),
      arrowright: () => this.#goTo(this.#index + 1),
      enter: () => this.#goOn(),
      delete: () => this.#clear(),
      backspace: () => this.#undo(),
      v: () => this.#nextRendering(),
      o: () => this.#toggleOutline(),
    };
    return actions[event.key.toLowerCase()];
  }

  // Changing the work

  #give(answer) {
    this.#lastIndex = this.#index;
    this.#work.change((state) => {
      state.answers[this.#index] = answer;
    });
    this.#goOn();
  }

  #clear() {
    this.#work.change((state) => {
      delete state.answers[this.#index];
    });
  }

  /** Undo the last change, and go back to the point that it was made at. */
  #undo() {
    const before = this.#work.state.answers;
    this.#work.undo();
    const changed = data.numbers.findIndex((_, index) => before[index] !== this.#work.state.answers[index]);
    if (changed >= 0) {
      this.#goTo(changed);
    }
  }

  /** Change the work by `edit(state, name)`, or if no name has been typed, go to the field for it. */
  #useTypedName(edit) {
    const name = tidied(byId("new-class").value);
    if (!nameKey(name)) {
      byId("new-class").focus();
      return;
    }
    this.#work.change((state) => edit(state, name));
    byId("new-class").value = "";
    byId("new-class").blur();
  }

  // Moving and looking

  /** Go on to the next point of the kind that is sought, if there is one. */
  #goOn() {
    this.#goTo(nextWith(this.#work.state, this.#choices.sought, this.#index) ?? this.#index);
  }

  #goTo(index) {
    this.#index = clamp(index, 0, POINT_COUNT - 1);
    byId("number").value = this.#index + 1;
    byId("previous").disabled = this.#index === 0;
    byId("next").disabled = this.#index === POINT_COUNT - 1;
    const coordinates = Object.values(data.coordinates).map((values) => values[this.#index]);
    byId("coordinates").textContent = coordinates.map((value) => Number(value.toFixed(SHOWN_DECIMALS))).join(", ");
    byId("coordinates").title = Object.keys(data.coordinates).join(", ");
    this.#showWork();
    this.#drawPoint();
  }

  #nextRendering() {
    const menu = byId("rendering");
    menu.selectedIndex = (menu.selectedIndex + 1) % menu.length;
    this.#drawPoint();
  }

  #toggleOutline() {
    this.#isOutlined = !this.#isOutlined;
    this.#drawPoint();
  }

  // Showing

  #showWork() {
    const state = this.#work.state;
    const { labelled, unsure, left } = tallyOf(state);
    this.#choices.show(classesOf(state), state.answers[this.#index]);
    byId("question").textContent = this.#question(left);
    byId("progress").textContent = `${labelled} labelled, ${unsure} unsure, ${left} left`;
    byId("rename").hidden = !isAdded(state.answers[this.#index]);
    byId("clear").disabled = !(this.#index in state.answers);
    byId("go-on").disabled = nextWith(state, this.#choices.sought, this.#index) === null;
  }

  /** Return what the user most needs to know: that all is done, this point's answer, or else the last one's. */
  #question(leftCount) {
    const answers = this.#work.state.answers;
    if (leftCount === 0 && this.#index === this.#lastIndex) {
      return "All done. Download it.";
    }
    if (this.#index in answers) {
      return `You said ${titleOf(answers[this.#index])}.`;
    }
    if (this.#lastIndex in answers) {
      return `Point ${this.#lastIndex + 1} was ${titleOf(answers[this.#lastIndex])}.`;
    }
    if (classesOf(this.#work.state).length === 0) {
      return "First add classes, below.";
    }
    return "What is the marked pixel?";
  }

  async #drawPoint() {
    const index = this.#index;
    const rendering = byId("rendering").selectedIndex;
    this.#drawingCount += 1;
    const drawing = this.#drawingCount;
    const pictures = await Promise.all(this.#panels.map((panel) => panel.picturesAt(index, rendering)));
    if (drawing === this.#drawingCount) {
      this.#panels.forEach((panel, place) => panel.show(index, rendering, pictures[place], this.#isOutlined));
      byId("bench").dataset.ready = index + 1;
    }
  }
}

new LabellingPage();
