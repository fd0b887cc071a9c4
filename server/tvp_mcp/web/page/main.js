// Signing in, and moving between the two views.

import { json, signIn } from "./api.js";
import { $, toast } from "./dom.js";
import { startMeasuring } from "./measure.js";
import { showTool, watchTools } from "./tools.js";

function show(view) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  for (const link of $("views").children) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  $("views").hidden = view === "sign-in";
}

function route() {
  const [view, name] = location.hash.slice(1).split("/");
  show(view === "tools" ? "tools" : "measure");
  if (view === "tools") showTool(name);
}

addEventListener("signed-out", () => show("sign-in"));
addEventListener("unhandledrejection", (event) => {
  if ($("sign-in").hidden) toast(event.reason.message);
  else event.preventDefault();
});
// A fresh link, opened in a tab that is already on the page, changes only the hash.
addEventListener("hashchange", () => location.hash.startsWith("#ticket=") && location.reload());

$("sign-in-form").onsubmit = (event) => {
  event.preventDefault();
  signIn($("token").value.trim()).then(
    () => location.reload(),
    () => ($("sign-in-fault").textContent = "That is not this server's token."),
  );
};

async function start() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) {
    history.replaceState(null, "", "/");
    await signIn(ticket).catch(() => {}); // It may have been spent by this very browser, which then has the key.
  }
  const about = await json("/api/about");
  $("model").textContent = about.model ?? "No model";
  $("model").classList.toggle("connected", Boolean(about.model));
  startMeasuring(about);
  addEventListener("hashchange", route);
  route();
  watchTools();
}

start();
