// Talking to the server. The key goes in a header, since a cookie would also go to this computer's other ports.

const KEY = "tvp-mcp key";

export async function signIn(secret) {
  localStorage.setItem(KEY, (await json("/api/sign-in", { method: "POST" }, secret)).key);
}

async function request(path, options = {}, secret = localStorage.getItem(KEY)) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${secret}` } }).catch(() => {
    throw new Error("The server cannot be reached; check that it is still running.");
  });
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  if (!response.ok) {
    const { summary } = await response.json().catch(() => ({}));
    throw new Error(summary ?? `The server answered ${response.status}; its log says why.`);
  }
  return response;
}

export const json = async (...parts) => (await request(...parts)).json();

/** Show a picture that needs the key, unless `isWanted` says by then that it is too late. */
export async function loadInto(image, path, isWanted = () => true) {
  const blob = await (await request(path)).blob();
  if (!isWanted()) return;
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

/** A tool's result, however long it takes. */
export async function call(name, args, onProgress = () => {}) {
  const result = await json("/api/call", { method: "POST", body: JSON.stringify({ name, arguments: args }) });
  if (result.status !== "running") return result;
  onProgress(result.progress);
  return call("get_result", { job_id: result.job_id }, onProgress);
}
