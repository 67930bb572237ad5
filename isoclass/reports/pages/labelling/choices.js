// The answers that can be given: a button and a key for each class, and for "unsure".

const CLASS_KEYS = "1234567890abcdefghijklmnpqrstwxyz"; // O, U and V have other uses.
const UNSURE_CHOICE = { answer: UNSURE, title: titleOf(UNSURE), key: "u", colour: "#dddddd" };

class Choices {
  #choices = [];
  #give;

  /** `give` gets the answer of a button that is clicked. */
  constructor(give) {
    this.#give = give;
  }

  /** Return the answer that a key gives, or undefined. */
  answerOf(event) {
    const digit = event.code.match(/^Digit(\d)$/)?.[1]; // On a French keyboard, digits would need Shift.
    const key = digit ?? event.key.toLowerCase();
    return this.#choices.find((choice) => choice.key === key)?.answer;
  }

  /** The answer of the points that the user wants to go on to. It is undefined for those that have none. */
  get sought() {
    return this.#choices[byId("sought").selectedIndex - 1]?.answer;
  }

  /** Offer these classes, and mark the answer that the point has. */
  show(classes, answer) {
    const choices = classes.map(({ name, colour }, index) => {
      return { answer: name, title: titleOf(name), key: CLASS_KEYS[index], colour };
    });
    choices.unshift(UNSURE_CHOICE);
    if (JSON.stringify(choices) !== JSON.stringify(this.#choices)) {
      this.#offer(choices);
    }
    choices.forEach((choice, index) => {
      byId("choices").children[index].setAttribute("aria-pressed", choice.answer === answer);
    });
  }

  #offer(choices) {
    const sought = this.sought;
    this.#choices = choices;
    byId("choices").replaceChildren(...choices.map((choice) => this.#buttonFor(choice)));
    const titles = ["unlabelled", ...choices.map((choice) => choice.title)];
    byId("sought").replaceChildren(...titles.map((title) => make("option", {}, title)));
    byId("sought").selectedIndex = choices.findIndex((choice) => choice.answer === sought) + 1;
  }

  #buttonFor(choice) {
    const key = make("kbd", {}, choice.key?.toUpperCase() ?? "");
    const button = make("button", { title: choice.title }, key, make("span", { className: "one-line" }, choice.title));
    button.style.borderLeftColor = choice.colour;
    onSingleClick(button, () => this.#give(choice.answer));
    return button;
  }
}

/** Return what an answer is called on the page. A bare number could be taken for a key. */
function titleOf(answer) {
  if (answer === UNSURE) {
    return "unsure";
  }
  if (/^-?\d+$/.test(answer)) {
    return `class ${answer}`;
  }
  return answer;
}
