// Tables that fit any screen, and long lists to sort, filter and save.

const ROWS_A_SHEET = 20;
const LONG_CELL = 22; // characters, from which a cell of a stacked table gets a line of its own
const collator = new Intl.Collator("en", { numeric: true });

function fitTable(holder) {
  holder.classList.remove("stacked");
  holder.classList.toggle("stacked", holder.scrollWidth > holder.clientWidth + 1);
  for (const cell of holder.querySelectorAll("td")) {
    const namesItsRow = !cell.previousElementSibling && !/^[\d\s.,Å]*$/.test(cell.textContent);
    cell.classList.toggle("long", namesItsRow || cell.textContent.length > LONG_CELL);
  }
}

function keepFitting(holder) {
  let width = holder.clientWidth;
  fitTable(holder);
  new ResizeObserver(() => {
    if (holder.clientWidth === width) return;
    width = holder.clientWidth;
    requestAnimationFrame(() => fitTable(holder));
  }).observe(holder);
}

class Listing {
  static async of(element) {
    const { rows, frames } = await readData(element);
    const entries = rows.map((cells, row) => ({ cells, frame: frames[row] }));
    return new Listing(element, entries, await Gallery.within(element));
  }

  constructor(element, entries, gallery) {
    this.element = element;
    this.entries = entries;
    this.gallery = gallery;
    this.heads = [...element.querySelectorAll("thead th")];
    this.filter = element.querySelector("input");
    this.heads.forEach((head, column) => head.addEventListener("click", () => this.sort(column)));
    this.filter.addEventListener("input", () => this.select());
    this.button("save").addEventListener("click", () => this.save());
    this.button("back").addEventListener("click", () => this.show(this.first - ROWS_A_SHEET));
    this.button("on").addEventListener("click", () => this.show(this.first + ROWS_A_SHEET));
    this.select();
  }

  button(action) {
    return this.element.querySelector(`[data-action="${action}"]`);
  }

  sort(column) {
    const sign = this.heads[column].ariaSort === "ascending" ? -1 : 1;
    for (const head of this.heads) head.ariaSort = null;
    this.heads[column].ariaSort = sign > 0 ? "ascending" : "descending";
    this.entries.sort((a, b) => sign * compareCells(a.cells[column], b.cells[column]));
    this.select();
  }

  select() {
    const wanted = this.filter.value.toLowerCase();
    const matches = ({ cells }) => cells.some(cell => String(cell).toLowerCase().includes(wanted));
    this.selected = wanted ? this.entries.filter(matches) : this.entries;
    this.show(0);
  }

  show(first) {
    this.first = first;
    const sheet = this.selected.slice(first, first + ROWS_A_SHEET);
    this.element.querySelector("tbody").replaceChildren(...sheet.map(entry => this.row(entry)));
    const [from, to, total] = [first + 1, first + sheet.length, this.selected.length].map(n => n.toLocaleString("en"));
    this.element.querySelector(".place").textContent = sheet.length ? `${from}–${to} of ${total}` : "no rows";
    this.button("back").disabled = first === 0;
    this.button("on").disabled = first + ROWS_A_SHEET >= this.selected.length;
    fitTable(this.element.querySelector(".table"));
  }

  row({ cells, frame }) {
    const row = document.createElement("tr");
    cells.forEach((value, column) => {
      const cell = row.insertCell();
      cell.dataset.label = this.heads[column].textContent;
      cell.textContent = value;
    });
    if (this.gallery?.has(frame)) {
      const button = Object.assign(document.createElement("button"), { textContent: "Show" });
      button.addEventListener("click", () => this.gallery.show(frame));
      row.insertCell().append(button);
    }
    return row;
  }

  // The rows that pass the filter, in their present order. The mark tells Excel that it is UTF-8.
  save() {
    const rows = [this.heads.map(head => head.textContent), ...this.selected.map(entry => entry.cells)];
    const lines = rows.map(cells => cells.map(csvField).join(",") + "\r\n");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
    link.download = this.element.dataset.file;
    link.click();
  }
}

function compareCells(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);
}

// An apostrophe keeps a spreadsheet from running a title as a formula.
function csvField(value) {
  if (typeof value === "number") return value;
  const inert = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}
