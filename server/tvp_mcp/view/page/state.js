// What the view shows, and keeping it in step with the server, which holds all that lasts.

import { hush, notify } from "./dom.js";
import { inChat } from "./in_chat.js";
import { overHttp } from "./over_http.js";

export const isInChat = parent !== window;
export const host = isInChat ? inChat : overHttp;

const IDLE_MS = 2000;
const BUSY_MS = 100;

export const state = {
  about: null,
  units: "metric",
  view: null,
  /** The name of the one that the Tools view shows. */
  tool: null,
  photo: null,
  sheet: null,
  /** A measurement's id, or "known" for the reference. */
  selected: null,
  /** The points being placed: {shape, most, points, onComplete}. */
  draft: null,
  /** A measurement as it is being dragged: {id, arguments, outcome}. */
  live: null,
  /** Marks that belong to no measurement yet: {shape, points, text}. */
  notes: [],
  isOnScreen: true,
};

const watchers = [];

export const watch = (watcher) => watchers.push(watcher);

export function set(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher();
}

export async function act(action, args = {}) {
  return succeeded(await host.call(action, args));
}

export function succeeded(result) {
  if (result.status === "error") throw Object.assign(new Error(result.summary), { result });
  return result;
}

export const chosen = () => state.sheet?.measurements.find(({ id }) => id === state.selected);

/** A measurement with what a drag has made of it so far. */
export function shown(measurement) {
  const { id, arguments: args, outcome } = state.live ?? {};
  return id === measurement.id ? { ...measurement, arguments: args, ...outcome } : measurement;
}

let queue = Promise.resolve();
let turn = 0;
let changesUnderWay = 0;
let pollTimer;
let clockAhead = 0;

export const secondsSince = (time) => Math.max(0, Math.round(Date.now() / 1000 - clockAhead - time));

/** Changes reach the server in the order in which they were made, even if `args` is a promise. `doing` is what the
 * model is told of this one. */
export function change(action, args, doing) {
  const { photo } = state.photo;
  changesUnderWay++;
  turn++;
  hush();
  const done = queue.then(async () => act(action, { photo, ...(await args) })).finally(() => changesUnderWay--).then((result) => {
    if (state.photo?.photo !== photo) return result;
    if (doing) lastDoing = doing;
    takeSheet(result.sheet, result.id);
    return result;
  });
  queue = done.catch(() => pollSoon(BUSY_MS));
  return done;
}

export const isBusy = (sheet) => Boolean(sheet.pinning || sheet.measurements.some(({ working }) => working));

export function takeSheet(sheet, id) {
  clockAhead = Date.now() / 1000 - sheet.now;
  const before = new Set(state.sheet?.measurements.map((each) => each.id));
  const arrived = sheet.measurements.findLast((each) => !before.has(each.id));
  set({ sheet, selected: id ?? (state.live ? null : arrived?.id) ?? state.selected });
  informTheModel();
  pollSoon(isBusy(sheet) ? BUSY_MS : IDLE_MS);
}

function pollSoon(ms) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, ms);
}

let wasAway = false;

/** Another tab or the chat's model may change the photo's measurements at any time. */
async function poll() {
  pollSoon(IDLE_MS);
  const isWatched = !document.hidden && state.isOnScreen && state.view === "measure";
  if (!state.sheet || changesUnderWay || !(isWatched || isBusy(state.sheet))) return;
  const [mine, { photo }] = [++turn, state.photo];
  const isCurrent = () => mine === turn && state.photo?.photo === photo;
  clearTimeout(pollTimer);
  try {
    const { sheet } = await act("sheet", { photo });
    if (wasAway) hush();
    wasAway = false;
    if (isCurrent()) takeSheet(sheet);
  } catch (error) {
    if (!isCurrent()) return;
    if (error.result?.forgotten) set({ photo: null, sheet: null });
    if (error.isSignedOut) throw error;
    if (!wasAway) notify("fault", error.message);
    wasAway = true;
    pollSoon(IDLE_MS);
  }
}

let lastDoing = null;
let lastTold = null;

/** Only a view that the person has used speaks, as a long chat may hold several of one photo. */
function informTheModel() {
  if (!host.inform || !lastDoing || isBusy(state.sheet)) return;
  const text = `${state.sheet.for_the_model}\nIn the view, the person last ${lastDoing}. These figures replace earlier ones.`;
  if (text !== lastTold) host.inform(text).catch(() => notify("fault", "This chat does not pass changes on; tell its model yourself."));
  lastTold = text;
}

export function noteDoing(doing) {
  lastDoing = doing;
  informTheModel();
}

let wantedPreview = null;
let isPreviewing = false;

/** Show a measurement as it would be. One is worked out at a time, and then the latest that was asked for. */
export async function preview(id, tool, args) {
  const outcome = state.live?.id === id ? state.live.outcome : {};
  wantedPreview = { id, tool, arguments: args };
  set({ live: { ...wantedPreview, outcome } });
  if (isPreviewing) return;
  isPreviewing = true;
  while (wantedPreview && state.live) {
    const asked = wantedPreview;
    wantedPreview = null;
    const found = await act("preview", { photo: state.photo.photo, ...asked, id: asked.id || null }).catch(() => null);
    if (found && state.live?.id === asked.id) set({ live: { ...state.live, outcome: { figures: found.figures, strokes: found.strokes, fault: null } } });
  }
  isPreviewing = false;
}
