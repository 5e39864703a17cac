// What the other scripts share, and the start of the page.

const rootStyle = getComputedStyle(document.documentElement);
const tip = document.getElementById("tip");

function themeColour(name) {
  return rootStyle.getPropertyValue(name).trim();
}

function whenThemeChanges(action) {
  matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", action);
}

// The JSON that an element holds. A large one is packed.
async function readData(element) {
  const script = element.querySelector(":scope > script");
  if (script.type === "application/json") return JSON.parse(script.textContent);
  const bytes = Uint8Array.from(atob(script.textContent), character => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Below the point (x, y) of the page, and never beyond its right edge.
function showTip(text, x, y) {
  Object.assign(tip, { textContent: text, hidden: false });
  tip.style.left = "0";
  tip.style.left = `${Math.max(8, Math.min(x, document.documentElement.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${y}px`;
}

function hideTip() {
  tip.hidden = true;
}

function explainTerms() {
  const explain = ({ target }) => {
    if (!target.matches(".term")) return;
    const box = target.getBoundingClientRect();
    showTip(target.getAttribute("aria-description"), scrollX + box.left, scrollY + box.bottom + 4);
  };
  const stop = ({ target }) => target.matches(".term") && hideTip();
  for (const name of ["mouseover", "focusin"]) document.addEventListener(name, explain);
  for (const name of ["mouseout", "focusout"]) document.addEventListener(name, stop);
  document.addEventListener("pointerdown", hideTip, { capture: true });
  document.addEventListener("click", explain);
}

// In a notebook the page lies in a frame, which should be as high as its content.
function fillFrame() {
  const frame = window.frameElement;
  const fit = () => (frame.style.height = `${document.documentElement.offsetHeight + 1}px`);
  if (frame) new ResizeObserver(fit).observe(document.body);
}

async function start() {
  explainTerms();
  fillFrame();
  document.querySelectorAll(".table").forEach(keepFitting);
  for (const figure of document.querySelectorAll(".view")) await View.of(figure);
  for (const element of document.querySelectorAll(".listing")) await Listing.of(element);
  for (const figure of document.querySelectorAll(".plots")) await showPlots(figure);
  document.body.classList.add("ready");
}

start();
