// The names of classes, which are tidied and compared as legend/labels.py does it.

/** Return the text with single spaces, no control characters, and one spelling of its accents. */
function tidied(text) {
  return text.normalize("NFC").replace(/[\s\p{Cc}]+/gu, " ").trim();
}

/** Return the spelling by which names are compared. Case and spacing do not count, and an underscore is a space. */
function nameKey(name) {
  const spaced = tidied(name.replaceAll("_", " "));
  return spaced.normalize("NFKC").toUpperCase().toLowerCase(); // By way of capitals, "ß" becomes "ss".
}

/** Return the class of this name among some classes, or undefined. */
function classNamed(classes, name) {
  const key = nameKey(name);
  return classes.find((candidate) => nameKey(candidate.name) === key);
}
