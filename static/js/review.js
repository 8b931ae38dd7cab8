// The review queue's keyboard, beyond the keys that data-key gives.

const form = document.getElementById("review");

document.addEventListener(
  "keydown",
  (event) => {
    const isTyping = event.target.matches("textarea, input");
    if (isTyping && event.key === "Escape" && form.contains(event.target)) event.target.blur();
    // A key that is held down must not label traces that nobody has read.
    if (!isTyping && event.repeat && event.key.length === 1) event.stopPropagation();
  },
  { capture: true },
);
form.addEventListener("htmx:afterSwap", () => scrollTo(0, 0));
