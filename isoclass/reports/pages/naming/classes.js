// The classes that the user makes of the clusters, and the ways to change them.
//
// The state is { classes, keys }. `keys` gives the nameKey of each named cluster's class, by the cluster's id.
// A class is { name, colour, isColourChosen, number, label }, of which the last two come only from a named map or a
// table. A class may stay in the state when it loses its last cluster, so that it comes back as it was.

const UNCLASSIFIED = "unclassified";

/** Return the state in which the classes are those that the map already has. */
function firstState() {
  const state = { classes: [], keys: {} };
  for (const cluster of data.clusters) {
    adoptClass(state, cluster, cluster);
  }
  return state;
}

/** Put a cluster into a class that comes from outside the page, with a name, a colour, a number and a label. */
function adoptClass(state, cluster, { name, colour, number, label }) {
  if (!nameKey(name)) {
    return;
  }
  if (!classNamed(state.classes, name)) {
    const isColourChosen = !usualShades(name).includes(colour);
    state.classes.push({ name, colour, isColourChosen, number, label });
  }
  state.keys[cluster.id] = nameKey(name);
}

function clustersOf(state, mapClass) {
  const key = nameKey(mapClass.name);
  return data.clusters.filter((cluster) => state.keys[cluster.id] === key);
}

function classesInUse(state) {
  const keys = new Set(Object.values(state.keys));
  return state.classes.filter((mapClass) => keys.has(nameKey(mapClass.name)));
}

/** Return the name of a class that begins with the typed text, unless that is a whole name already. */
function completionOf(state, typed) {
  const start = nameKey(typed);
  const names = classesInUse(state).map((mapClass) => mapClass.name);
  if (!start || names.some((name) => nameKey(name) === start)) {
    return undefined;
  }
  return names.find((name) => nameKey(name).startsWith(start));
}

/** Return whether a class has a colour or a number that would be lost with it. */
function isWorthKeeping(mapClass) {
  return mapClass.isColourChosen || Boolean(mapClass.number);
}

/** Give one cluster a name, or with a blank one take it out of its class. */
function nameCluster(state, cluster, name) {
  const inUse = classesInUse(state);
  state.classes = state.classes.filter((mapClass) => inUse.includes(mapClass) || isWorthKeeping(mapClass));
  if (!nameKey(name)) {
    delete state.keys[cluster.id];
    return;
  }
  const oldClass = classNamed(state.classes, state.keys[cluster.id] ?? "");
  const namesake = classNamed(state.classes, name);
  const isAlone = oldClass && clustersOf(state, oldClass).length === 1;
  const joinsAnother = namesake && namesake !== oldClass;
  const wantedColours = [...usualShades(name), cluster.colour, ...data.clusters.map((other) => other.colour)];

  if (isAlone && !joinsAnother) {
    renameClass(state, oldClass.name, name);
    if (!isWorthKeeping(oldClass)) {
      oldClass.colour = firstFreeColour(wantedColours, inUse.filter((other) => other !== oldClass));
    }
  } else if (!namesake) {
    state.classes.push({ name, colour: firstFreeColour(wantedColours, inUse), isColourChosen: false });
  }
  state.keys[cluster.id] = nameKey(name);
}

/** Rename a class with all its clusters. If another class has that name, the clusters join it. */
function renameClass(state, oldName, name) {
  const renamed = classNamed(state.classes, oldName);
  if (!renamed || !nameKey(name)) {
    return;
  }
  const others = classesInUse(state).filter((other) => other !== renamed);
  for (const cluster of clustersOf(state, renamed)) {
    state.keys[cluster.id] = nameKey(name);
  }
  if (classNamed(others, name)) {
    return;
  }

  const unusedNamesake = classNamed(state.classes, name);
  state.classes = state.classes.filter((other) => other === renamed || other !== unusedNamesake);
  renamed.name = name;
  const shades = usualShades(name);
  const tellsAnotherCover = shades.length > 0 && !shades.includes(renamed.colour);
  if (tellsAnotherCover && !renamed.isColourChosen) {
    renamed.colour = firstFreeColour(shades, others);
  }
}

function recolourClass(state, name, colour) {
  const recoloured = classNamed(state.classes, name);
  if (recoloured) {
    recoloured.colour = colour;
    recoloured.isColourChosen = true;
  }
}

/**
 * Return the classes as recode will make them, by nameKey: each with its number, colour and area.
 *
 * The lists, the map and the download are all made from this, and so cannot disagree.
 */
function legendOf(state) {
  const classes = classesInUse(state);
  const takenNumbers = new Set(classes.map((mapClass) => mapClass.number));
  const legend = new Map();
  let freeNumber = 1;
  for (const mapClass of classes) {
    const key = nameKey(mapClass.name);
    const entry = { ...mapClass, area: totalArea(clustersOf(state, mapClass)) };
    if (key === UNCLASSIFIED) {
      entry.number = 0;
      entry.colour = UNCLASSIFIED_COLOUR;
    } else if (!entry.number) {
      while (takenNumbers.has(freeNumber)) {
        freeNumber += 1;
      }
      entry.number = freeNumber;
      takenNumbers.add(freeNumber);
    }
    legend.set(key, entry);
  }
  return legend;
}

function totalArea(clusters) {
  return clusters.reduce((sum, cluster) => sum + cluster.area, 0);
}
