// The colours of classes. legend/covers.py has the tables of usual colours, and the same rule for reading a name.

const UNCLASSIFIED_COLOUR = "#000000";

/** Return the colours that suit a class of this name, the most usual first, or none if the name tells no cover. */
function usualShades(name) {
  const words = nameKey(name).match(/\p{L}+/gu) ?? [];
  if (words.some((word) => data.negations.includes(word))) {
    return [];
  }
  for (const shadesByWord of data.vocabularies) {
    const word = words.findLast((candidate) => Object.hasOwn(shadesByWord, candidate));
    if (word) {
      return shadesByWord[word];
    }
  }
  return [];
}

/** Return the first of the wanted colours that none of these classes has, or else the very first. */
function firstFreeColour(wanted, classes) {
  const taken = new Set(classes.map((other) => other.colour));
  return wanted.find((colour) => !taken.has(colour)) ?? wanted[0];
}

/** Return the red, green and blue of a colour that is written as #rrggbb. */
function channelsOf(colour) {
  return [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
}

/** Return a grey for a cluster that has no name. It is lighter where the cluster's own colour is. */
function greyFor(cluster) {
  const DARKEST = 64;
  const CONTRAST = 0.5;
  const [red, green, blue] = channelsOf(cluster.colour);
  const level = Math.round(DARKEST + (CONTRAST * (red + green + blue)) / 3);
  return `#${level.toString(16).repeat(3)}`;
}
