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

function lightnessOf(cluster) {
  const [red, green, blue] = channelsOf(cluster.colour);
  return red + green + blue;
}

const DARKEST_FIRST = [...data.clusters].sort((one, other) => lightnessOf(one) - lightnessOf(other));

/** Return a grey for a cluster that has no name. The greys are evenly spaced, so that like clusters still differ. */
function greyFor(cluster) {
  const DARKEST = 48;
  const LIGHTEST = 216;
  const share = (DARKEST_FIRST.indexOf(cluster) + 0.5) / DARKEST_FIRST.length;
  const level = Math.round(DARKEST + share * (LIGHTEST - DARKEST));
  return `#${level.toString(16).repeat(3)}`;
}
