// A first click puts the best on top, and a second reverses that. Rows without a value stay last.
for (const heading of document.querySelectorAll("thead th")) {
  heading.querySelector("button").addEventListener("click", () => {
    const table = heading.closest("table");
    const column = heading.cellIndex;
    const sorted = heading.getAttribute("aria-sort");
    const ascending = sorted ? sorted === "descending" : column === 0 || heading.dataset.better === "lower";
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const sign = ascending ? 1 : -1;
    const name = (row) => row.querySelector(".name").textContent;
    const value = (row) => Number(row.cells[column].dataset.value);
    const byName = (a, b) => sign * name(a).localeCompare(name(b), undefined, { numeric: true });
    const byValue = (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)) || 0;
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(column === 0 ? byName : byValue));
  });
}
