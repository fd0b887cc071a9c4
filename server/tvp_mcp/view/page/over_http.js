// The view's host when it is a page of its own. The key goes in a header, as a cookie would go to other ports too.

import { h } from "./dom.js";

const KEY = "tvp-mcp key";
const UNITS = "tvp-mcp units";

async function request(path, options, secret = localStorage.getItem(KEY)) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${secret}` } }).catch(() => {
    throw new Error("The server cannot be reached; check that it is still running.");
  });
  if (response.status === 401) throw Object.assign(new Error("That is not this server's token."), { isSignedOut: true });
  return response.json().catch(() => ({ status: "error", summary: `The server answered ${response.status}; its log says why.` }));
}

export async function signIn(secret) {
  if (!/^[!-~]+$/.test(secret)) throw new Error("That is not this server's token.");
  const { key, summary } = await request("/api/sign-in", { method: "POST" }, secret);
  if (!key) throw new Error(summary);
  localStorage.setItem(KEY, key);
}

export const overHttp = {
  call: (action, args) => request(`/api/${action}`, { method: "POST", body: JSON.stringify(args) }),
  upload: (file) => request(`/photos/${encodeURIComponent(file.name)}`, { method: "PUT", body: file }),
  async save(name, type, base64) {
    h("a", { download: name, href: `data:${type};base64,${base64}` }).click();
    return true;
  },
  // Those who share a server do not share a choice of units.
  units: () => localStorage.getItem(UNITS),
  keepUnits: (units) => localStorage.setItem(UNITS, units),
  keepAddress(address, isFirst) {
    if (location.hash !== `#${address}`) history[isFirst ? "replaceState" : "pushState"](null, "", `/#${address}`);
  },
};
