// Small helpers for the elements of a page. Text always enters the page as text, and never as markup.

const HIGHLIGHT = "#ffe600";

function byId(id) {
  return document.getElementById(id);
}

/** All that Python wrote into the page. */
const data = JSON.parse(byId("data").textContent);

/** Return a new element with these properties. Its children may be elements or text. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Act on a click, but not on the second click of a double-click, which would act on what the first one brought. */
function onSingleClick(element, action) {
  element.addEventListener("click", (event) => {
    if (event.detail <= 1) {
      action();
    }
  });
}

/** Give a canvas one dot for each dot of the screen that it covers, up to a density that stays quick to draw. */
function matchScreen(canvas) {
  const MOST_DENSITY = 2;
  const density = Math.min(devicePixelRatio, MOST_DENSITY);
  canvas.width = Math.round(canvas.clientWidth * density);
  canvas.height = Math.round(canvas.clientHeight * density);
  return density;
}

/** Draw a canvas's path in the highlight's colour with a dark edge, so that it shows on any ground. */
function strokeVisibly(context, density) {
  context.strokeStyle = "#000000";
  context.lineWidth = 3.5 * density;
  context.stroke();
  context.strokeStyle = HIGHLIGHT;
  context.lineWidth = 1.5 * density;
  context.stroke();
}

/** Return the image that a data: address holds, once it can be drawn. */
async function decodedImage(address) {
  const image = make("img", { src: address });
  await image.decode();
  return image;
}

/** Return whether a key was pressed with Control, or with the Command key of a Mac. */
function isWithControl(event) {
  return event.ctrlKey || event.metaKey;
}

function isUndoKey(event) {
  return isWithControl(event) && !event.shiftKey && event.key.toLowerCase() === "z";
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
