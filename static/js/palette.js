// The command palette's keys. The server supplies its entries.

const palette = document.getElementById("palette");
const input = palette?.querySelector("input");
const options = () => [...palette.querySelectorAll("[role=option]")];
const selected = () => palette.querySelector("[aria-selected=true]");
let shownFor = null; // The text that the entries answer.
let isEnterWaiting = false;

function open() {
  if (!palette.open) palette.showModal();
  input.select();
  htmx.trigger(input, "search");
}

function select(option) {
  for (const other of options()) other.ariaSelected = other === option;
  input.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
}

function steer(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    const all = options();
    select(all.at((all.indexOf(selected()) + step) % all.length));
  } else if (event.key === "Enter" && !event.isComposing) {
    // Someone who types fast presses Enter before the entries for their text have come.
    isEnterWaiting = shownFor !== input.value;
    if (!isEnterWaiting) selected()?.click();
  }
}

if (palette) {
  document.getElementById("find").addEventListener("click", open);
  document.addEventListener("keydown", (event) => {
    if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (palette.open) palette.close();
    else open();
  });
  input.addEventListener("keydown", steer);
  palette.addEventListener("close", () => (isEnterWaiting = false));
  palette.addEventListener("htmx:afterSwap", ({ detail }) => {
    shownFor = detail.requestConfig.parameters.q;
    select(options()[0]);
    if (isEnterWaiting && shownFor === input.value) selected()?.click();
  });
}
