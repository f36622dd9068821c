// The packed data, and a few things that every part of the page uses.

async function unpacked(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), c => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick) => element("button", {type: "button", onclick}, text);
const counted = number => number.toLocaleString("en");

const payload = await (await unpacked("payload")).json();

// A row's facets are its system, attribute, group and verdict, and then its anchor.
const ANCHOR = 4;
const wanted = ["", "", "", "", ""];
const matches = (facets, among = wanted) => among.every((value, at) => !value || facets[at] === value);
