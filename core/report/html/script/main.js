// A section that odd data breaks says so, and takes none of the others with it.
function attempt(make) {
  try {
    return make();
  } catch (error) {
    reportError(error);
    return aside(`A chart could not be drawn: ${error.message}`);
  }
}

const charts = [
  nodeSection,
  heatMapSection,
  distributionSection,
  collectiveSection,
  deviceSection,
  burnSection,
];
fill(document.getElementById("charts"), {}, charts.map(attempt));
document.body.append(dialog, tip);
addMenu();
addCopyButtons();
unfoldForPrint();
