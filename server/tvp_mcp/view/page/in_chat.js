// The view's host when it is inside a chat: MCP Apps, which is JSON-RPC by postMessage.

const PROTOCOL = "2026-01-26";
const PIECE_BYTES = 500_000;
const METHOD_NOT_FOUND = -32601;
const waiting = new Map();
let lastId = 0;
let abilities = {};

const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

export const tellHost = (method, params) => post({ method, params });

export function askHost(method, params) {
  post({ id: ++lastId, method, params });
  return new Promise((resolve, reject) => waiting.set(lastId, { resolve, reject }));
}

/** `listeners` are by the name of the notification. Gives the host's context. */
export async function joinChat(listeners) {
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params, result, error } = data;
    if (!method) {
      if (error) waiting.get(id)?.reject(new Error(`The chat could not pass that on (${error.message}).`));
      else waiting.get(id)?.resolve(result);
      waiting.delete(id);
    } else if (id === undefined) listeners[method]?.(params);
    else if (method === "ping" || method === "ui/resource-teardown") post({ id, result: {} });
    else post({ id, error: { code: METHOD_NOT_FOUND, message: "Method not found" } });
  });
  const { hostCapabilities, hostContext } = await askHost("ui/initialize", {
    protocolVersion: PROTOCOL,
    appInfo: { name: "tvp-mcp", version: "1" },
    appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
  });
  abilities = hostCapabilities;
  tellHost("ui/notifications/initialized", {});
  return hostContext;
}

export function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(new Error("The file cannot be read; choose a photo that is on this device."));
    reader.readAsDataURL(blob);
  });
}

const asContent = (text) => [{ type: "text", text }];

export const inChat = {
  async call(action, args) {
    const result = await askHost("tools/call", { name: "view_action", arguments: { action, arguments: args } });
    return result.structuredContent ?? { status: "error", summary: result.content?.[0]?.text ?? "The chat refused that." };
  },
  async upload(file, onProgress) {
    const upload = crypto.getRandomValues(new Uint32Array(4)).join("-");
    for (let start = 0; ; start += PIECE_BYTES) {
      onProgress(start / (file.size || 1));
      const piece = await base64Of(file.slice(start, start + PIECE_BYTES));
      const result = await inChat.call("upload", { upload, name: file.name, size: file.size, start, piece });
      if (result.image || result.status === "error") return result;
    }
  },
  /** Gives whether the chat saves files at all. */
  async save(name, mimeType, blob) {
    if (!abilities.downloadFile) return false;
    const resource = { uri: `file:///${encodeURIComponent(name)}`, mimeType, blob };
    await askHost("ui/download-file", { contents: [{ type: "resource", resource }] });
    return true;
  },
  // A sandboxed frame has no storage of its own.
  units: (about) => about.units,
  keepUnits: (units) => inChat.call("prefer", { units }),
  keepAddress(address) {
    const mayKeep = abilities.viewState && !abilities.viewState.readOnly;
    if (mayKeep && address.startsWith("photo/")) askHost("ui/set-view-state", { state: { address } });
  },
  /** For the model's next turn. */
  inform: (text) => askHost("ui/update-model-context", { content: asContent(text) }),
  /** As the person's next message. Gives whether the chat took it. */
  say: (text) => askHost("ui/message", { role: "user", content: asContent(text) }).then(({ isError }) => !isError, () => false),
};
