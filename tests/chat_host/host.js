// The least that a chat does: the official MCP client and the extension's own AppBridge, round a sandboxed frame.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AppBridge, PostMessageTransport, getToolUiResourceUri } from "@modelcontextprotocol/ext-apps/app-bridge";

// The extension's policy for a view that declares no domains.
const POLICY = "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; "
  + "img-src 'self' data:; media-src 'self' data:; connect-src 'none'";
const HOST = { name: "test-host", version: "1" };
const chat = (window.chat = { contexts: [], messages: [], downloads: [], viewState: null, largestResult: 0 });

chat.connect = async (token) => {
  const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
  chat.client = new Client(HOST, { capabilities: { extensions } });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await chat.client.connect(new StreamableHTTPClientTransport(new URL("/mcp", location), { requestInit }));
};

chat.call = async (name, args) => (await chat.client.callTool({ name, arguments: args })).structuredContent;

/** The model calls a tool that has a view. */
chat.show = async ({ name, args, theme = "light", savesFiles = true }) => {
  await chat.bridge?.teardownResource({});
  await chat.bridge?.close();
  const tool = (await chat.client.listTools()).tools.find((each) => each.name === name);
  const [{ text }] = (await chat.client.readResource({ uri: getToolUiResourceUri(tool) })).contents;
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts" });
  frame.style = "display: block; width: min(100%, 736px); margin: auto; border: 0; border-radius: 12px";
  document.documentElement.style.colorScheme = theme;
  document.body.style.margin = 0;
  document.body.replaceChildren(frame);

  const abilities = { serverTools: {}, updateModelContext: { text: {} }, message: { text: {} }, viewState: { maxBytes: 4096 } };
  const hostContext = { theme, displayMode: "inline", availableDisplayModes: ["inline", "fullscreen"], viewState: chat.viewState };
  const bridge = (chat.bridge = new AppBridge(null, HOST, { ...abilities, ...(savesFiles && { downloadFile: {} }) }, { hostContext }));
  const keep = (list, pick) => async (params) => (list.push(pick(params)), {});
  bridge.oncalltool = async (params) => {
    const result = await chat.client.callTool(params);
    chat.largestResult = Math.max(chat.largestResult, JSON.stringify(result).length);
    return result;
  };
  bridge.onupdatemodelcontext = keep(chat.contexts, ({ content }) => content[0].text);
  bridge.onmessage = keep(chat.messages, ({ content }) => content[0].text);
  bridge.ondownloadfile = keep(chat.downloads, ({ contents }) => contents[0].resource);
  bridge.onsetviewstate = async ({ state }) => ((chat.viewState = state), {});
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  bridge.onrequestdisplaymode = async ({ mode }) => {
    if (mode === "fullscreen") Object.assign(frame.style, { width: "100vw", height: "100vh" });
    return { mode };
  };
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = text.replace("<head>", `<head><meta http-equiv="Content-Security-Policy" content="${POLICY}">`);
  await initialized;

  await bridge.sendToolInput({ arguments: args });
  const result = await chat.client.callTool({ name, arguments: args });
  await bridge.sendToolResult(result);
  return result.structuredContent;
};
