// Stored files. One is only ever shown as an image or saved to disk, and its address is made from its name: the `url`
// beside that name is data, and could lead anywhere.

import { api, path, request } from "../../core/api.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { iconButton } from "../../ui/controls.js";
import { download } from "../../ui/download.js";
import { icon } from "../../ui/icons.js";

/** The server takes 128 characters, and the extension is at the end. */
const maxNameLength = 120;
const rasterImage = /\.(png|jpe?g|gif|webp|avif)$/i;
/** Images that did not load, which get an icon instead. @type {Set<string>} */
const broken = new Set();

/** @param {string} name */
function fileRoute(name) {
  return path`/files/${session.appId}/${name}`;
}

/** Without what the server puts in front to make it unique. @param {string} name */
function shownName(name) {
  return name.replace(/^[\da-f]{32}_/, "");
}

/** @param {string} name */
function picture(name) {
  if (!rasterImage.test(name) || broken.has(name)) return icon("file");
  return h("img", {
    src: session.mountPath + fileRoute(name),
    alt: "",
    loading: "lazy",
    onerror: () => broken.add(name),
  });
}

/** @param {{name: string}} file */
export function fileCell({ name }) {
  return h("span.file-cell", {}, picture(name), h("span.clip", {}, shownName(name)));
}

/** @param {{name: string}} file */
export function filePreview({ name }) {
  const save = iconButton("download", `Download ${shownName(name)}`, { onclick: () => downloadFile(name) });
  return h("div.file-preview", {}, picture(name), h("span.clip", { title: name }, shownName(name)), save);
}

/** @param {string} name */
async function downloadFile(name) {
  const bytes = await (await request("GET", fileRoute(name))).blob();
  // With its own type, a page among the files could be opened with the console's origin.
  download(shownName(name), new Blob([bytes], { type: "application/octet-stream" }));
}

/** Returns the value for a File column. @param {File} file */
export async function uploadFile(file) {
  const plain = file.name.normalize("NFD").replace(/\p{M}/gu, "").replace(/[^\w@. ~-]/g, "_").slice(-maxNameLength);
  const headers = { "Content-Type": file.type || "application/octet-stream" };
  const { name } = await api.post(path`/files/${plain.replace(/^\W/, "_$&")}`, { body: file, headers });
  return { __type: "File", name };
}
