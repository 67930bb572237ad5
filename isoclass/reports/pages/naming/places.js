// Where on the map to look for a cluster.

const CELL_SIDE = 32; // in dots of the map
const MOST_PLACES = 8;

/** Return a dot of the cluster in each of the cells that hold most of it, the fullest first. */
function placesOf(cluster, ids) {
  const cellsAcross = Math.ceil(data.width / CELL_SIDE);
  const cellsDown = Math.ceil(data.height / CELL_SIDE);
  const counts = new Uint32Array(cellsAcross * cellsDown);
  const lastDots = new Uint32Array(counts.length);
  for (let row = 0; row < data.height; row++) {
    const firstCell = Math.floor(row / CELL_SIDE) * cellsAcross;
    for (let column = 0; column < data.width; column++) {
      const dot = row * data.width + column;
      if (ids[dot] === cluster.id) {
        const cell = firstCell + Math.floor(column / CELL_SIDE);
        counts[cell] += 1;
        lastDots[cell] = dot;
      }
    }
  }
  const cells = [...counts.keys()].filter((cell) => counts[cell] > 0);
  cells.sort((one, other) => counts[other] - counts[one]);
  return cells.slice(0, MOST_PLACES).map((cell) => middleOfDot(lastDots[cell]));
}

function middleOfDot(dot) {
  return { x: (dot % data.width) + 0.5, y: Math.floor(dot / data.width) + 0.5 };
}
