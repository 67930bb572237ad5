// Panning, zooming and picking on a pane: by mouse, trackpad, fingers or keys.

const ZOOM_STEP = 1.6; // of a button or a key
const PAN_STEP = 40; // in CSS pixels, as are the next two
const LONGEST_CLICK = 6; // A pointer that moves further is dragging.
const WHEEL_LINE = 32;
const SCROLL_TO_DOUBLE = 300; // The zoom doubles over this much scrolling.
const PINCH_TO_DOUBLE = 70; // A trackpad's pinch arrives as scrolling with Control, in far smaller amounts.

/** Let the user steer the viewer on one pane. `pickAt` gets the spot of a click, from the middle of the pane. */
function listenToGestures(pane, viewer, pickAt) {
  listenToPointers(pane, viewer, pickAt);
  listenToWheel(pane, viewer);
  listenToKeys(pane, viewer, pickAt);
}

function spotOf(event, pane) {
  const box = pane.getBoundingClientRect();
  return { x: event.clientX - box.left - box.width / 2, y: event.clientY - box.top - box.height / 2 };
}

function listenToPointers(pane, viewer, pickAt) {
  const spots = new Map(); // of the pointers that are down, by their ids
  let travelled = 0;

  pane.addEventListener("pointerdown", (event) => {
    pane.setPointerCapture(event.pointerId);
    spots.set(event.pointerId, spotOf(event, pane));
    if (spots.size === 1) {
      travelled = 0;
    } else {
      travelled = Infinity; // Two fingers never pick.
    }
  });
  pane.addEventListener("pointermove", (event) => {
    if (!spots.has(event.pointerId)) {
      return;
    }
    const before = gripOf(spots);
    spots.set(event.pointerId, spotOf(event, pane));
    const after = gripOf(spots);
    travelled += Math.hypot(after.x - before.x, after.y - before.y);
    viewer.pan(after.x - before.x, after.y - before.y);
    if (before.spread > 0 && after.spread > 0) {
      viewer.zoomBy(after.spread / before.spread, after);
    }
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    pane.addEventListener(ending, (event) => spots.delete(event.pointerId));
  }
  pane.addEventListener("click", (event) => {
    if (travelled <= LONGEST_CLICK) {
      pickAt(spotOf(event, pane));
    }
  });
}

/** Return the middle of the first two pointers and the distance between them, which is 0 if there is only one. */
function gripOf(spots) {
  const [first, second = first] = spots.values();
  const spread = Math.hypot(first.x - second.x, first.y - second.y);
  return { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2, spread };
}

/** Zoom by the distance that was scrolled, since a trackpad sends many small events where a wheel sends one. */
function listenToWheel(pane, viewer) {
  const zoom = (event) => {
    event.preventDefault();
    let distance = -event.deltaY;
    if (event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL) {
      distance *= WHEEL_LINE;
    }
    let doublings = distance / SCROLL_TO_DOUBLE;
    if (event.ctrlKey) {
      doublings = distance / PINCH_TO_DOUBLE;
    }
    viewer.zoomBy(clamp(2 ** doublings, 1 / ZOOM_STEP, ZOOM_STEP), spotOf(event, pane));
  };
  pane.addEventListener("wheel", zoom, { passive: false });
}

function listenToKeys(pane, viewer, pickAt) {
  const actions = {
    ArrowLeft: () => viewer.pan(PAN_STEP, 0),
    ArrowRight: () => viewer.pan(-PAN_STEP, 0),
    ArrowUp: () => viewer.pan(0, PAN_STEP),
    ArrowDown: () => viewer.pan(0, -PAN_STEP),
    "+": () => viewer.zoomBy(ZOOM_STEP),
    "=": () => viewer.zoomBy(ZOOM_STEP),
    "-": () => viewer.zoomBy(1 / ZOOM_STEP),
    Enter: () => pickAt({ x: 0, y: 0 }),
  };
  pane.addEventListener("keydown", (event) => {
    if (Object.hasOwn(actions, event.key) && !isWithControl(event)) {
      event.preventDefault();
      actions[event.key]();
    }
  });
}
