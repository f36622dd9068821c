// The filters, the lists of stories, links to single findings, and the print.
// What the page shows follows from its address alone: #target?system=…&group=…

const MORE_STORIES = 25, FILTERS = ["system", "attribute", "group", "verdict"];
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const form = document.querySelector(".filters"), tables = [], woken = new WeakSet();

// What is folded away costs nothing until it is opened.
function wake(root) {
  for (const part of all("[data-table], [data-map]", root)) {
    if (woken.has(part) || part.closest("details:not([open])")) continue;
    woken.add(part);
    if (part.dataset.table) tables.push(new Table(part));
    else showMap(part);
  }
}

class StoryList {
  constructor(root) {
    this.root = root;
    this.stories = payload.stories.filter(story => story.list === root.dataset.list);
    this.stories.forEach(story => (story.element = document.getElementById(story.id)));
    this.first = all(".story", root).length || MORE_STORIES;
    this.count = element("span");
    this.more = button("Show more", () => this.draw(this.shown + MORE_STORIES));
    root.lastElementChild.replaceChildren(this.count, this.more);
    this.filter();
  }

  filter() {
    this.kept = this.stories.filter(story => story.facets.some(facets => matches(facets)));
    this.root.hidden = !this.kept.length;
    this.draw(this.first);
  }

  draw(count) {
    this.shown = Math.min(count, this.kept.length);
    const shown = this.kept.slice(0, count);
    for (const story of shown) {
      story.element ??= element("div", {innerHTML: story.html}).firstElementChild;
      introduce(story, story.facets.findIndex(facets => matches(facets)));
    }
    this.root.querySelector(":scope > div").replaceChildren(...shown.map(story => story.element));
    this.more.hidden = this.shown === this.kept.length;
    this.count.textContent = this.more.hidden ? "" : `${counted(this.shown)} of ${counted(this.kept.length)} stories`;
  }
}

// A reader who asked for one of a story's other findings is told that one first.
function introduce(story, at) {
  story.element.querySelector(".asked")?.remove();
  if (at < 1) return;
  const line = element("p", {className: "asked"}, element("b", {}, story.titles[at]), " It is part of this story:");
  story.element.querySelector("summary").prepend(line);
}

const lists = all(".stories").map(root => new StoryList(root));

// A chart that has no facet, such as one of all groups, stays.
function filterCharts() {
  for (const exhibit of all("[data-figure]")) {
    const charts = all("figure", exhibit);
    for (const chart of charts) chart.hidden = !JSON.parse(chart.dataset.facets).every((own, at) => !own || !wanted[at] || own === wanted[at]);
    exhibit.querySelector(".none").hidden = charts.some(chart => !chart.hidden);
  }
}

function filter(values, anchor = "") {
  const selects = FILTERS.map(name => form?.elements[name] ?? element("select"));
  selects.forEach((select, at) => {
    select.value = values[at] ?? "";
    select.value = select.value; // One that this night does not have stands for all.
  });
  const asked = [...selects.map(select => select.value), anchor];
  if (asked.every((value, at) => value === wanted[at])) return;
  wanted.splice(0, wanted.length, ...asked);
  [...lists, ...tables].forEach(each => each.filter());
  filterCharts();
  for (const link of all("nav.contents a")) link.hash = link.hash.split("?")[0] + query();
  const chosen = selects.filter(select => select.value).map(select => select.selectedOptions[0].text);
  const [real, simulated] = [false, true].map(isSimulated =>
    lists.filter(list => (list.root.dataset.list === "simulated") === isSimulated).reduce((sum, list) => sum + list.kept.length, 0));
  const stories = payload.stories.length ? ` Matching stories: ${counted(real)}${simulated ? `, and ${counted(simulated)} under Simulations` : ""}.` : "";
  document.getElementById("filtered").textContent = anchor ? "Showing one finding." : chosen.length ? `Showing only ${chosen.join(", ")}.${stories}` : "";
  if (wanted.some(Boolean)) document.getElementById("filtered").append(" ", element("a", {href: "#"}, "Show all"));
}

function query() {
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  return chosen.length ? `?${new URLSearchParams(chosen)}` : "";
}

// A finding opens its story. One that is in no story, such as a pass, is shown in its table.
function follow() {
  const [id, asked] = location.hash.slice(1).split("?"), values = new URLSearchParams(asked);
  const isOwn = facets => facets[ANCHOR] === id;
  const story = payload.stories.find(each => each.facets.some(isOwn));
  const table = payload.tables.findLastIndex(each => each.facets.some(isOwn));
  const isAlone = story ? lists.every(list => !list.stories.slice(0, list.first).includes(story)) : table >= 0;
  filter(FILTERS.map(name => values.get(name)), isAlone ? id : "");
  if (!wanted.some(Boolean)) for (const each of payload.stories) if (each.element) introduce(each, each.facets.findIndex(isOwn));
  goToNight(values);
  const target = story?.element ?? document.getElementById(id) ?? document.querySelector(`[data-table="${table}"]`);
  if (!target) return;
  for (let part = target; part; part = part.parentElement) if (part.tagName === "DETAILS") part.open = true;
  wake(document);
  target.scrollIntoView();
  target.querySelector("summary, button")?.focus({preventScroll: true});
}

// A report cannot know the nights that follow it, so it asks the index, which is always new.
function goToNight(values) {
  const [before, after] = [values.get("before"), values.get("after")];
  if (!payload.nights || !(before || after)) return;
  const night = before ? payload.nights.findLast(([date]) => date < before) : payload.nights.find(([date]) => date > after);
  if (night) location.replace(night[1]);
  else document.getElementById("no-night").textContent = `There is no night ${before ? `before ${before}` : `after ${after}`}.`;
}

function go(hash) {
  history.pushState(null, "", hash);
  follow();
}

// A print is the whole record, whatever is filtered, folded or cut short on the screen.
let unfolded;
function beforePrint() {
  if (unfolded) return;
  filter([]);
  unfolded = all("#record, #simulations, :is([data-list=breach], [data-list=inconclusive]) .story").filter(part => !part.open);
  for (const part of unfolded) Object.assign(part, {open: true}).classList.add("for-print");
  wake(document);
  tables.forEach(table => table.draw(Infinity));
  all("details[open] .map").filter(map => !map.closest("details:not([open])")).forEach(map => drawMap(map, PRINTED_SIZE));
}

function afterPrint() {
  if (!unfolded) return;
  for (const part of unfolded) Object.assign(part, {open: false}).classList.remove("for-print");
  unfolded = undefined;
  tables.forEach(table => table.filter());
  all("[data-drawn]").forEach(map => drawMap(map));
  const values = new URLSearchParams(location.hash.split("?")[1]);
  filter(FILTERS.map(name => values.get(name)));
}

document.body.classList.add("has-script");
document.addEventListener("toggle", event => wake(event.target), true);
form?.addEventListener("change", () => go(`#${query()}`));
form?.querySelector("button").addEventListener("click", () => go("#"));
document.addEventListener("click", ({target}) => {
  const file = payload.files[target.dataset?.file];
  if (file) save(file.name, file.text);
  // A second click on a link changes no address.
  else if (location.hash && target.closest?.("a")?.href === location.href) follow();
});
addEventListener("hashchange", follow);
addEventListener("beforeprint", beforePrint);
addEventListener("afterprint", afterPrint);
// A preview may send neither. Chromium can report a change to the screen in the middle of a print.
let isPreview = false;
matchMedia("print").addEventListener("change", ({matches}) => {
  if (isPreview) afterPrint();
  isPreview = matches && !unfolded;
  if (isPreview) beforePrint();
});
// A report that was saved elsewhere has no index beside it.
for (const links of all("nav.nights")) links.hidden = !/\/runs\/[^/]+\/[^/]*$/.test(location.pathname);
wake(document);
follow();
