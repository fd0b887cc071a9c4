// Starting up, as a page or in a chat, and moving between the views.

import { $, check, hush, notify } from "./dom.js";
import { showExamples } from "./examples.js";
import { askHost, joinChat, tellHost } from "./in_chat.js";
import { signIn } from "./over_http.js";
import { openPhoto, showGallery } from "./photos.js";
import { act, host, isInChat, noteDoing, set, state, watch } from "./state.js";
import { showTools, watchTools } from "./tools.js";

const LOADERS = { photos: showGallery, tools: showTools, examples: showExamples };
const CHAT_HEIGHT_PX = { welcome: 340, least: 460, most: 620, narrow: 680 };
/** What the panel and the margins take of the view's width and height. */
const BESIDE_PHOTO_PX = [296, 58];
let lastAddress = null;
let lastShown = null;
let isFollowing = true;

function addressNow() {
  if (state.view === "measure") return state.photo ? `photo/${encodeURIComponent(state.photo.address)}` : "measure";
  return state.view === "tools" && state.tool ? `tools/${state.tool}` : state.view;
}

function drawView() {
  const { view, photo, units } = state;
  const showing = view === "measure" && !photo ? "welcome" : view;
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== showing;
  for (const tab of $("views").children) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  $("views").hidden = $("units").hidden = !view || view === "sign-in";
  check("units", units);
  if ($("views").hidden) return;
  const address = addressNow();
  if (address !== lastAddress) host.keepAddress(address, isFollowing);
  if (address + units !== lastShown) LOADERS[view]?.();
  [lastAddress, lastShown] = [address, address + units];
  document.title = photo ? `${photo.name} · tvp-mcp` : "tvp-mcp";
  if (isInChat) fitToChat();
}

async function follow(address) {
  const [view, name] = address.split("/");
  isFollowing = true;
  try {
    if (view !== "photo") set({ view: view in LOADERS ? view : "measure", tool: view === "tools" ? name : state.tool });
    else if (decodeURIComponent(name) === state.photo?.address) set({ view: "measure" });
    else await openPhoto(decodeURIComponent(name));
  } catch (error) {
    set({ view: "measure" });
    throw error.result?.code === "not_found" ? new Error("That photo is no longer here; add it again to see its measurements.") : error;
  } finally {
    isFollowing = false;
  }
}

async function begin() {
  const about = await act("about");
  $("model").textContent = about.model ?? (isInChat ? "" : "No model");
  $("model").classList.toggle("connected", Boolean(about.model));
  set({ about, units: host.units(about) === "imperial" ? "imperial" : "metric" });
  watchTools();
}

async function beginAsPage() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) {
    history.replaceState(null, "", "/");
    // It may have been spent by this very browser, which then has the key and is shown none of this.
    await signIn(ticket).catch(() => {
      $("sign-in-fault").textContent = "That link has been used already, or is over 10 minutes old. Paste the token, or start tvp-mcp ui again for a new link.";
    });
  }
  // A fresh link, opened in a tab that is already on the page, changes only the hash.
  addEventListener("hashchange", () => (location.hash.startsWith("#ticket=") || !state.about ? location.reload() : follow(location.hash.slice(1))));
  await begin();
  $("sign-in-fault").textContent = "";
  await follow(location.hash.slice(1));
}

$("sign-in-form").onsubmit = (event) => {
  event.preventDefault();
  signIn($("token").value.trim()).then(() => location.reload(), (error) => ($("sign-in-fault").textContent = error.message));
};

const chat = { context: {}, height: null };

function takeContext(changes) {
  const { theme, availableDisplayModes, displayMode, safeAreaInsets } = Object.assign(chat.context, changes);
  if (theme) document.documentElement.style.colorScheme = theme;
  $("expand").hidden = !availableDisplayModes?.includes("fullscreen");
  $("expand").ariaPressed = displayMode === "fullscreen";
  document.body.style.padding = ["top", "right", "bottom", "left"].map((side) => `${safeAreaInsets?.[side] ?? 0}px`).join(" ");
  fitToChat();
}

function wantedHeight() {
  const { welcome, least, most, narrow } = CHAT_HEIGHT_PX;
  if (!$("welcome").hidden || !state.view) return welcome;
  if (innerWidth < 680) return narrow;
  const [width, height] = state.photo?.size ?? [1, 1];
  return Math.min(Math.max(Math.round(((innerWidth - BESIDE_PHOTO_PX[0]) * height) / width) + BESIDE_PHOTO_PX[1], least), most);
}

function fitToChat() {
  const { displayMode, containerDimensions: { height, maxHeight = Infinity } = {} } = chat.context;
  const wanted = Math.min(wantedHeight(), maxHeight);
  const needed = height || displayMode === "fullscreen" ? null : wanted;
  // Some hosts measure the document, and others wait to be told.
  document.documentElement.style.height = needed ? `${needed}px` : "";
  if (needed && needed !== chat.height) tellHost("ui/notifications/size-changed", { height: needed });
  chat.height = needed;
}

async function beginInChat() {
  document.body.classList.add("in-chat");
  const ready = Promise.withResolvers();
  let question = null;
  let loading = ready.promise;
  let isAwaited = true;
  // A path in the chat's own sandbox cannot be opened, and the person is then asked for the photo.
  const tryToOpen = (image) => {
    loading = loading.then(async () => {
      if (image && typeof image === "string" && !state.photo) await openPhoto(image);
      isAwaited &&= !state.photo;
    }).catch(hush);
  };
  // The model that opened the view with no photo has ended its turn, and only a message starts another.
  addEventListener("photo-picked", async () => {
    noteDoing("opened this photo");
    if (!isAwaited) return;
    isAwaited = false;
    const text = [question, `The photo is ${state.photo.image}`].filter(Boolean).join("\n");
    if (!(await host.say(text))) notify("offer", "The photo is here. Tell the chat to go on.");
  });
  takeContext(await joinChat({
    "ui/notifications/host-context-changed": takeContext,
    "ui/notifications/tool-input": ({ arguments: args = {} }) => {
      question = typeof args.question === "string" ? args.question : null;
      if (question) $("welcome-title").textContent = question;
      tryToOpen(args.image);
    },
    "ui/notifications/tool-result": ({ structuredContent }) => tryToOpen(structuredContent?.image),
  }));
  new IntersectionObserver(([{ isIntersecting }]) => (state.isOnScreen = isIntersecting)).observe(document.body);
  addEventListener("resize", fitToChat);
  $("expand").onclick = async () => {
    const { mode } = await askHost("ui/request-display-mode", { mode: chat.context.displayMode === "fullscreen" ? "inline" : "fullscreen" });
    takeContext({ displayMode: mode });
  };
  await begin();
  await follow(chat.context.viewState?.address ?? "measure").finally(ready.resolve).catch(hush);
}

watch(drawView);
$("views").onclick = ({ target }) => target.closest("button") && set({ view: target.closest("button").dataset.view });
$("units").onchange = ({ target }) => {
  set({ units: target.value });
  host.keepUnits(target.value);
};
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.isSignedOut) {
    hush();
    set({ view: "sign-in" });
  } else if (event.reason.constructor === Error) notify("fault", event.reason.message);
  else reportError(event.reason);
});

if (isInChat) beginInChat();
else beginAsPage();
