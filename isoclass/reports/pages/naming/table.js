// The table of names that recode takes, written from the state and read back into it.

const MOST_CLASSES = 254;

function namesTable(state) {
  const legend = legendOf(state);
  const rows = [];
  for (const cluster of data.clusters) {
    const entry = legend.get(state.keys[cluster.id]) ?? {};
    rows.push({ ...entry, cluster: cluster.code, class: entry.number, fingerprint: cluster.fingerprint });
  }
  const titles = ["cluster", "class", "name", "colour"];
  for (const title of ["label", "fingerprint"]) {
    if (rows.some((row) => (row[title] ?? "") !== "")) {
      titles.push(title);
    }
  }
  return csvText(titles, rows);
}

/** Replace all the names with those of a table that this page downloaded. */
function readNames(state, rows) {
  if (!rows.some((row) => row.cluster && row.name)) {
    throw new UnfitTable("it is no table of names, with the columns cluster and name");
  }
  state.classes = [];
  state.keys = {};
  for (const row of rows) {
    const cluster = data.clusters.find((candidate) => String(candidate.code) === row.cluster);
    const isOfOtherClusters = row.fingerprint && row.fingerprint.toLowerCase() !== cluster?.fingerprint;
    if (!cluster || isOfOtherClusters) {
      throw new UnfitTable("it was written for another clustering");
    }
    if (!row.name && !row.class) {
      continue;
    }
    const number = Number(row.class);
    const hasNumber = Number.isInteger(number) && number >= 0 && number <= MOST_CLASSES;
    const hasColour = /^#[0-9a-f]{6}$/i.test(row.colour);
    const isAnothersNumber = state.classes.some((other) => {
      return other.number === number && nameKey(other.name) !== nameKey(row.name);
    });
    if (!row.name || !hasNumber || !hasColour || isAnothersNumber) {
      throw new UnfitTable(`cluster ${cluster.code} needs a name, a colour as #rrggbb, and that class's own number`);
    }
    adoptClass(state, cluster, { name: row.name, colour: row.colour.toLowerCase(), number, label: row.label });
  }
}
