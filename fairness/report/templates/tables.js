// Sorting, filtering, paging and saving tables. A cell is text, or [shown, value, isHtml].

const MORE_ROWS = 100;
const collator = new Intl.Collator("en", {numeric: true});
const valueOf = cell => (Array.isArray(cell) ? cell[1] : cell);

// A percentage, or a difference in points, is a share.
function numberOf(cell) {
  const value = valueOf(cell);
  if (typeof value === "number") return value;
  const text = value.split("\n")[0].replace("−", "-").replace("∞", "Infinity").replace(/[,<>]/g, "");
  return /%|points/.test(text) ? Number(`${parseFloat(text)}e-2`) : parseFloat(text);
}

function csvField(value, isNumber) {
  if (isNumber && !isNaN(numberOf(value))) return String(numberOf(value));
  // A spreadsheet would run a name such as =1+1.
  return value === "–" ? "" : `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

class Table {
  constructor(root) {
    const {rows, facets} = payload.tables[root.dataset.table];
    Object.assign(this, {root, rows, facets, first: Number(root.dataset.first)});
    this.order = [...rows.keys()];
    // A filter applies only to a table that has its facet.
    this.has = wanted.map((_, at) => facets.some(own => own[at]));
    this.headings = [...root.querySelectorAll("th")];
    this.isNumber = this.headings.map(heading => heading.classList.contains("number"));
    this.headings.forEach((heading, at) => heading.replaceChildren(button(heading.textContent, () => this.sort(at))));
    this.count = element("span");
    this.more = button("Show more", () => this.draw(this.shown + MORE_ROWS));
    root.querySelector(".tools").replaceChildren(this.count, this.more, button("Download CSV", () => this.save()));
    this.filter();
  }

  filter() {
    const among = wanted.map((value, at) => (this.has[at] ? value : ""));
    this.kept = among.some(Boolean) ? this.order.filter(at => matches(this.facets[at], among)) : this.order;
    this.draw(this.first);
  }

  sort(column) {
    const sign = this.headings[column].ariaSort === "ascending" ? -1 : 1;
    const keys = this.rows.map(row => (this.isNumber[column] ? numberOf(row[column]) : String(valueOf(row[column]))));
    const byNumber = (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) || 0;
    const compare = this.isNumber[column] ? byNumber : (a, b) => sign * collator.compare(a, b);
    this.order.sort((a, b) => compare(keys[a], keys[b]));
    this.headings.forEach((heading, at) => (heading.ariaSort = at === column ? (sign > 0 ? "ascending" : "descending") : null));
    this.filter();
  }

  draw(count) {
    const total = this.kept.length;
    this.shown = Math.min(count, total);
    this.root.querySelector("tbody").replaceChildren(...this.kept.slice(0, count).map(at => this.row(at)));
    this.count.textContent = total === 0 ? "No row matches the filters." : this.shown < total ? `${counted(this.shown)} of ${counted(total)} rows` : "";
    this.more.hidden = this.shown === total;
  }

  row(at) {
    const anchor = this.facets[at]?.[ANCHOR];
    return element("tr", {}, ...this.rows[at].map((cell, column) => {
      const made = element("td", {className: this.isNumber[column] ? "number" : ""});
      if (Array.isArray(cell) && cell[2]) return Object.assign(made, {innerHTML: cell[0]});
      const [head, ...rest] = (Array.isArray(cell) ? cell[0] : cell).split("\n");
      made.append(anchor && column === 0 ? element("a", {href: `#${anchor}`}, head) : head);
      if (rest.length) made.append(element("span", {className: "more"}, rest.join("\n")));
      return made;
    }));
  }

  save() {
    // A cell's further lines get a column of their own.
    const isSplit = this.headings.map((_, column) => this.rows.some(row => String(valueOf(row[column])).includes("\n")));
    const line = (cells, isNumber) => cells.flatMap((cell, column) => {
      const [head, ...rest] = String(valueOf(cell)).split("\n");
      return [csvField(head, isNumber[column]), ...(isSplit[column] ? [csvField(rest.join("; "))] : [])];
    });
    const header = this.headings.map(({textContent}, column) => (isSplit[column] ? `${textContent}\nDetails of ${textContent}` : textContent));
    const systems = this.kept.map(at => this.facets[at]?.[0] ?? this.root.closest("[data-system]")?.dataset.system ?? "");
    const lines = [line(header, []), ...this.kept.map(at => line(this.rows[at], this.isNumber))];
    if (systems.some(Boolean)) ["System", ...systems].forEach((system, at) => lines[at].push(csvField(system)));
    save(`${new Set(systems).size === 1 ? systems[0] : ""} ${this.root.dataset.title}`, lines.map(line => `${line.join(",")}\r\n`).join(""));
  }
}
