// Starts the console: signs in, then shows the page that the address names.

import { camerasPage } from "./cameras/page.js";
import { galleryPage } from "./gallery/page.js";
import { acceptPictures } from "./search/pictures.js";
import { searchPage } from "./search/page.js";
import { fill, html, refill } from "./shared/dom.js";
import { needsCase, onCaseChange, rememberedCase, session, setCase } from "./shared/session.js";
import { barContent } from "./shell/bar.js";
import { casePrompt, loadCase } from "./shell/cases.js";
import { requireKey } from "./shell/sign-in.js";
import { timelinePage } from "./timeline/page.js";

const PAGES = {
  search: { title: "Search", symbol: "search", draw: searchPage, showsPeople: true },
  gallery: { title: "Gallery", symbol: "grid", draw: galleryPage, showsPeople: true },
  timeline: { title: "Timeline", symbol: "route", draw: timelinePage, showsPeople: true },
  cameras: { title: "Cameras", symbol: "camera", draw: camerasPage },
};

const root = document.getElementById("app");
const bar = html("header", { class: "bar" });
const main = html("main", { class: "page", tabindex: -1 });
let drawnCase;

const currentName = () => (Object.hasOwn(PAGES, location.hash.slice(1)) ? location.hash.slice(1) : "search");
const drawBar = () => refill(bar, barContent(PAGES, currentName()));

function drawPage() {
  const page = PAGES[currentName()];
  document.title = `${page.title} · Resight`;
  drawnCase = session.case?.id;
  drawBar();
  if (page.showsPeople && needsCase()) {
    fill(main, casePrompt("Open a case to begin", "This site needs a case reference for every search and picture."));
  } else {
    fill(main, page.draw());
  }
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

await requireKey(root);
if (rememberedCase()) await loadCase(rememberedCase()).catch(() => setCase(null));
fill(root, bar, main);
addEventListener("hashchange", drawPage);
onCaseChange(() => (session.case?.id === drawnCase ? drawBar() : drawPage()));
acceptPictures();
drawPage();
