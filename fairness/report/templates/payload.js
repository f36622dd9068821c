// The packed data, and a few things that every part of the page uses.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick) => element("button", {type: "button", onclick}, text);
const counted = number => number.toLocaleString("en");

const packed = Uint8Array.from(atob(document.getElementById("payload").textContent), c => c.charCodeAt(0));
const payload = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

// The name says which night and which system it is of.
function save(name, text) {
  const words = `${name} ${document.body.dataset.date}`.toLowerCase().match(/[\p{L}\p{N}_]+/gu);
  const href = URL.createObjectURL(new Blob(["\ufeff", text], {type: "text/csv"}));
  element("a", {href, download: `${words.join("-")}.csv`}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A row's facets are its system, attribute, group and verdict, and then its anchor.
const ANCHOR = 4;
const wanted = ["", "", "", "", ""];
const matches = (facets, among = wanted) => among.every((value, at) => !value || facets[at] === value);
