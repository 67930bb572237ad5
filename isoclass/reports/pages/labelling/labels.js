// The labels that the user gives, and the ways to change them.
//
// The state is { answers, added }. `answers` has, by the index of a point, the name of its class or else UNSURE.
// `added` lists the names of the classes that the user has added to those of the map.

const UNSURE = ""; // No class has this name.
const UNANSWERED = undefined; // what `answers` gives for a point that it lacks
const ADDED_COLOUR = "#888888";
const POINT_COUNT = data.numbers.length;

function firstState() {
  return { answers: {}, added: [] };
}

/** Return the classes on offer, each as { name, colour }. An answer that the map no longer has is among them. */
function classesOf(state) {
  const classes = [...data.classes];
  for (const name of new Set([...state.added, ...Object.values(state.answers)])) {
    if (name !== UNSURE && !classNamed(classes, name)) {
      classes.push({ name, colour: ADDED_COLOUR });
    }
  }
  return classes;
}

/** Offer a class unless it is on offer already, and return its name as it is spelled there. */
function addClass(state, name) {
  const known = classNamed(classesOf(state), name);
  if (known) {
    return known.name;
  }
  state.added.push(name);
  return name;
}

/** Return whether an answer is a class that the map does not have. Only such a class can be renamed. */
function isAdded(answer) {
  return Boolean(answer) && !classNamed(data.classes, answer);
}

/** Rename an added class at all its points. If another class has that name, the points join it. */
function renameClass(state, oldName, name) {
  const others = classesOf(state).filter((other) => other.name !== oldName);
  const newName = classNamed(others, name)?.name ?? name;
  for (const [index, answer] of Object.entries(state.answers)) {
    if (answer === oldName) {
      state.answers[index] = newName;
    }
  }
  if (state.added.includes(oldName)) {
    state.added[state.added.indexOf(oldName)] = newName; // In the same place, it keeps its key.
  }
}

/** Return the index of the first point after `start` that has this answer, going round if need be, or else null. */
function nextWith(state, answer, start) {
  for (let step = 1; step <= POINT_COUNT; step++) {
    const index = (start + step) % POINT_COUNT;
    if (state.answers[index] === answer) {
      return index;
    }
  }
  return null;
}

/** Return how many points are labelled, how many are unsure, and how many are left. */
function tallyOf(state) {
  const answers = Object.values(state.answers);
  const unsure = answers.filter((answer) => answer === UNSURE).length;
  return { labelled: answers.length - unsure, unsure, left: POINT_COUNT - answers.length };
}
