// What a narrow screen needs: tables that say when they are cut off, and a drawer that closes.

// The first columns that hold words, as many as leave room for the numbers: their right edge.
function endOfLabels(box) {
  const start = box.querySelector("table").getBoundingClientRect().left;
  let end = 0;
  for (const cell of box.querySelector("tbody tr")?.cells ?? []) {
    const right = cell.getBoundingClientRect().right - start;
    const isNumber = cell.tagName === "TD" && /^[-−+]?[\d.]/.test(cell.textContent);
    if (right > 0.6 * box.clientWidth || (isNumber && end > 0)) break;
    end = right;
  }
  return end;
}

function markIfCutOff(box) {
  box.classList.remove("cbt-slides"); // Measure the cells where they would lie by themselves.
  if (box.scrollWidth <= box.clientWidth + 1) return;
  const start = box.querySelector("table").getBoundingClientRect().left;
  const end = endOfLabels(box);
  const cells = [...box.querySelectorAll("th, td")];
  const places = cells.map((cell) => cell.getBoundingClientRect());
  cells.forEach((cell, k) => {
    cell.classList.toggle("cbt-label", places[k].right - start <= end + 1);
    cell.style.left = `${places[k].left - start}px`;
  });
  box.classList.add("cbt-slides");
}

addEventListener("DOMContentLoaded", () => {
  // A box changes size when the window does, and when the fold around it opens.
  const watcher = new ResizeObserver((changes) =>
    requestAnimationFrame(() => changes.forEach((change) => markIfCutOff(change.target))));
  document.querySelectorAll(".cbt-table, .pst-scrollable-table-container")
    .forEach((box) => watcher.observe(box));
});

addEventListener("click", (event) => {
  event.target.closest("dialog a[href]")?.closest("dialog").close();
});
