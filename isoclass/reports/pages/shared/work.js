// The user's work, which lives in the browser's storage. Every change starts from what is stored at that moment, so
// all the tabs of one page share one piece of work, and none can erase what another did.

class Work {
  /** What the user has made so far, as plain data. Only `change` and `undo` may alter it. */
  state;
  /** The name of the download that holds this very state, or null if none does. */
  downloadedAs = null;
  /** Whether the browser keeps the work. If it does not, the work lives only in this tab. */
  isKept = true;
  /** Whether the work was changed in this tab. */
  isTouched = false;

  #key;
  #storedText = null;
  #earlierStates = [];
  #listeners = [];

  constructor(key, firstState) {
    this.#key = key;
    this.state = firstState;
    this.#load();
    this.#tryWriting();
    addEventListener("storage", () => this.#catchUp());
    addEventListener("pageshow", () => this.#catchUp());
  }

  get canUndo() {
    return this.#earlierStates.length > 0;
  }

  /** Call the listener whenever the work changes, here or in another tab. */
  onChange(listener) {
    this.#listeners.push(listener);
  }

  /** Let `edit` alter a copy of the newest state, and keep the result. */
  change(edit) {
    this.#load();
    const edited = structuredClone(this.state);
    edit(edited);
    if (JSON.stringify(edited) !== JSON.stringify(this.state)) {
      this.#earlierStates.push(this.state);
      this.#take(edited);
    }
    this.#tellListeners();
  }

  undo() {
    this.#load();
    if (this.canUndo) {
      this.#take(this.#earlierStates.pop());
    }
    this.#tellListeners();
  }

  /** Let `save` put the newest state into a file, and remember the name that it returns. */
  download(save) {
    this.#load();
    this.downloadedAs = save(this.state);
    this.#store();
    this.#tellListeners();
  }

  #take(state) {
    this.state = state;
    this.downloadedAs = null;
    this.isTouched = true;
    this.#store();
  }

  #catchUp() {
    this.#load();
    this.#tellListeners();
  }

  #tellListeners() {
    for (const listener of this.#listeners) {
      listener();
    }
  }

  #load() {
    this.#useStorage(() => {
      const text = localStorage.getItem(this.#key);
      if (text === null || text === this.#storedText) {
        return;
      }
      const stored = JSON.parse(text);
      if (JSON.stringify(stored.state) !== JSON.stringify(this.state)) {
        this.#earlierStates = []; // Going back to one of them would erase what another tab did.
      }
      this.state = stored.state;
      this.downloadedAs = stored.downloadedAs;
      this.#storedText = text;
    });
  }

  #store() {
    this.#useStorage(() => {
      this.#storedText = JSON.stringify({ state: this.state, downloadedAs: this.downloadedAs });
      localStorage.setItem(this.#key, this.#storedText);
    });
  }

  /** Learn before any work is done whether the storage takes anything. */
  #tryWriting() {
    this.#useStorage(() => {
      localStorage.setItem("isoclass trial", "trial");
      localStorage.removeItem("isoclass trial");
    });
  }

  /** Do something with the storage. Once that has failed, what it holds is out of date, and is left alone. */
  #useStorage(action) {
    if (!this.isKept) {
      return;
    }
    try {
      action();
    } catch {
      this.isKept = false;
    }
  }
}
