// The table of labels that accuracy takes, written from the state and read back into it.

function labelsTable(state) {
  const { point, reference, unsure, design } = data.titles;
  const rows = [];
  for (let index = 0; index < POINT_COUNT; index++) {
    const row = { [point]: data.numbers[index], [reference]: state.answers[index], [design]: data.designs[index] };
    if (state.answers[index] === UNSURE) {
      row[unsure] = "yes";
    }
    for (const [title, values] of Object.entries(data.coordinates)) {
      row[title] = values[index];
    }
    rows.push(row);
  }
  return csvText([point, reference, unsure, design, ...Object.keys(data.coordinates)], rows);
}

/** Take the answers from a table of this sample. A point that has none there keeps the one that it has here. */
function readLabels(state, rows) {
  const { reference, unsure, design } = data.titles;
  if (!rows.some((row) => design in row && reference in row)) {
    throw new UnfitTable(`it is no table of a sample, with the columns ${reference} and ${design}`);
  }
  const indexByDesign = new Map(data.designs.map((word, index) => [word, index]));
  for (const row of rows) {
    const index = indexByDesign.get(row[design].toLowerCase());
    if (index === undefined) {
      throw new UnfitTable("its points are not those of this sample");
    }
    if (nameKey(row[reference])) {
      state.answers[index] = addClass(state, row[reference]);
    } else if (row[unsure] && !data.notMarked.includes(row[unsure].toLowerCase())) {
      state.answers[index] = UNSURE;
    }
  }
}
