// How the work leaves the page: the download, the command that takes it, and the guards against losing it.

const DOWNLOAD_COUNT_KEY = `isoclass downloads of ${data.handover.stem}`;

// A table that is loaded may have been downloaded in another browser or a private window, and not counted here.
let highestLoadedNumber = 0;

/** The reason why a file cannot be loaded, in words for the user. */
class UnfitTable extends Error {}

/**
 * Set up the buttons and the messages of handover.html.
 *
 * `tableOf(state)` returns the text of the download, and `readInto(state, rows)` puts an earlier one into the state.
 */
function setUpHandover(work, tableOf, readInto) {
  onSingleClick(byId("download"), () => work.download((state) => saveFile(tableOf(state))));
  byId("load").onclick = () => byId("file").click();
  byId("file").onchange = () => loadFile(work, readInto);
  work.onChange(() => showHandover(work));
  showHandover(work);

  // Even storage that works may be emptied when the browser closes, as that of a private window is.
  addEventListener("beforeunload", (event) => {
    if (work.isTouched && !work.downloadedAs) {
      event.preventDefault();
    }
  });
}

function showHandover(work) {
  let message = "This browser keeps your work. Download it when you stop.";
  let command = "";
  if (work.downloadedAs) {
    message = "Put the download in the folder where you made this page, and run:";
    command = [...data.handover.command, work.downloadedAs].map(shellWord).join(" ");
  } else if (!work.isKept) {
    message = "This browser does not keep your work. Download it before you close or reload the page.";
  }
  byId("keeping").textContent = message;
  byId("keeping").classList.toggle("warning", !work.isKept && !work.downloadedAs);
  byId("command").textContent = command;
  byId("undo").disabled = !work.canUndo;
}

/** Return the word as the shells of the system that made the page take it literally. */
function shellWord(word) {
  if (data.handover.quote === '"') {
    return /^[\w.:/\\+-]+$/.test(word) ? word : `"${word}"`; // for cmd and PowerShell
  }
  if (/^[\w@%+:,./-]+$/.test(word)) {
    return word;
  }
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** Hand the text to the browser as a download, and return the name of the file. */
function saveFile(text) {
  const name = unusedFileName();
  const address = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  make("a", { href: address, download: name }).click();
  return name;
}

/**
 * Return a name that no earlier download has had.
 *
 * Given the same name twice, a browser renames the newer file, and the command would then take the older.
 */
function unusedFileName() {
  const stem = data.handover.stem;
  try {
    const number = Math.max(Number(localStorage.getItem(DOWNLOAD_COUNT_KEY)), highestLoadedNumber) + 1;
    localStorage.setItem(DOWNLOAD_COUNT_KEY, number);
    if (number === 1) {
      return `${stem}.csv`;
    }
    return `${stem}.${number}.csv`;
  } catch {
    return `${stem}.${Date.now()}.csv`; // Without storage the downloads cannot be counted.
  }
}

/** Return which download a file was, by the name that `unusedFileName` gave it. */
function downloadNumberOf(fileName) {
  return Number(fileName.match(/\.(\d+)\.csv$/)?.[1] ?? 1);
}

/** Take the work up from the download that the user has chosen, or say why not. */
async function loadFile(work, readInto) {
  const [file] = byId("file").files;
  try {
    const rows = csvRows(await utf8Text(file));
    work.change((state) => readInto(state, rows));
    highestLoadedNumber = Math.max(highestLoadedNumber, downloadNumberOf(file.name));
  } catch (error) {
    if (!(error instanceof UnfitTable)) {
      throw error;
    }
    byId("keeping").textContent = `${file.name} was not loaded: ${error.message}.`;
    byId("keeping").classList.add("warning");
  } finally {
    byId("file").value = ""; // Otherwise the same file could not be chosen again.
  }
}

async function utf8Text(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new UnfitTable("it cannot be read as text; save it as CSV in UTF-8");
  }
}
