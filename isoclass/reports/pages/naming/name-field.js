// A field for a name. Typing replaces what it holds, and the name counts once the user leaves the field or the page.

class NameField {
  input;

  #accept;
  #shownName = "";

  /** `accept` gets each name that the user has finished typing. */
  constructor(properties, accept) {
    this.input = make("input", { type: "text", autocomplete: "off", autocapitalize: "none", ...properties });
    this.#accept = accept;
    this.input.addEventListener("focus", () => this.input.select());
    this.input.addEventListener("mousedown", (event) => this.#selectAtFirstClick(event));
    this.input.addEventListener("change", () => this.#finish());
    this.input.addEventListener("blur", () => this.#finish());
    this.input.addEventListener("keydown", (event) => this.#obeyKey(event));
  }

  /** Show the name that the work has, unless the user is typing another. */
  show(name) {
    if (!this.#isBeingEdited && this.input.value !== name) {
      this.input.value = name;
      if (this.input === document.activeElement) {
        this.input.select();
      }
    }
    this.#shownName = name;
  }

  get #isBeingEdited() {
    return this.input.value !== this.#shownName;
  }

  #finish() {
    if (this.#isBeingEdited) {
      this.#shownName = this.input.value;
      this.#accept(tidied(this.input.value));
    }
  }

  /** Keep the click that enters the field from putting a caret into the old name. A further click does that. */
  #selectAtFirstClick(event) {
    if (this.input !== document.activeElement) {
      event.preventDefault();
      this.input.focus({ preventScroll: true });
    }
  }

  #obeyKey(event) {
    if (event.isComposing || !this.#isBeingEdited) {
      return;
    }
    if (event.key === "Enter") {
      this.#finish();
    } else if (event.key === "Escape") {
      this.input.value = this.#shownName;
      this.input.select();
      event.stopPropagation();
    } else if (isUndoKey(event)) {
      event.stopPropagation(); // The browser undoes the typing.
    }
  }
}

/** Let a name that is still being typed count when the page is left. This must be set up before the handover. */
function finishTypingOnLeaving() {
  const finish = () => document.activeElement?.dispatchEvent(new Event("change"));
  addEventListener("beforeunload", finish);
  addEventListener("pagehide", finish);
  document.addEventListener("visibilitychange", finish);
}
