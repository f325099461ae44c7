// What viser's page lacks. The server runs this once in each page, with `options` defined.
document.title = options.title;

// viser ignores its hotkeys while a box or a list has the focus, and those keep it after use.
document.addEventListener("keydown", (event) => {
  const key = event.key === " " ? "space" : event.key.toUpperCase();
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (!isPlain || !options.keys.includes(key) || !event.target.matches("input:not([type=search]), button")) return;
  if (event.target.closest("[role=dialog]")) return;
  event.preventDefault();
  event.stopPropagation();
  event.target.blur();
  document.documentElement.dispatchEvent(new KeyboardEvent("keydown", event));
}, true);

// viser sends nothing for an empty number, so the old one would hold. A zero takes its place, ready to be typed over.
document.addEventListener("input", ({ target }) => {
  if (!target.matches(".mantine-NumberInput-input") || target.value !== "") return;
  setTimeout(() => {
    if (target.value !== "") return;
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(target, "0");
    target.dispatchEvent(new Event("input", { bubbles: true }));
    setTimeout(() => target.select());
  });
}, true);

// A file that is dropped anywhere goes to the button that opens one.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  const input = document.querySelector("input[type=file]");
  if (!input || !event.dataTransfer.files.length) return;
  if (event.dataTransfer.files[0].size > options.mostBytes) return alert(options.tooLarge);
  input.files = event.dataTransfer.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
});
