// Saving a photo's measurements, as a picture with a legend and as CSV.

import { $, h, showDialog, svg } from "./dom.js";
import { base64Of } from "./in_chat.js";
import { FONT, colourOf, drawing } from "./marks.js";
import { act, host, state } from "./state.js";

/** It is laid out at this size, which sets how large its labels are, and saved at twice that. */
const SAVED_SIDE_PX = 900;
const LEGEND_ROW_PX = 24;
const LEGEND_MARGIN_PX = 16;

const fileName = (suffix) => `${state.photo.name.replace(/\.[^.]*$/, "")} measurements.${suffix}`;

function legendRows() {
  const known = Object.values(state.sheet.known.words).map((words) => ({ id: "known", name: words[state.units], text: "", note: "" }));
  return known.concat(state.sheet.measurements.flatMap(({ id, name, figures, asked, caveats }) => figures.map((figure, index) => {
    const { text, ends } = figure[state.units];
    const note = asked?.is_right === false ? "marked wrong" : ends && `90% range ${ends}`;
    return { id, name: figures.length > 1 ? `${name}: ${figure.name.toLowerCase()}` : name, text, note, caveats: index === figures.length - 1 && caveats };
  })).flatMap((row) => (row.caveats ? [row, { caveat: row.caveats }] : [row])));
}

function fitted(pen, text, width) {
  let letters = [...text];
  if (pen.measureText(text).width <= width) return text;
  while (letters.length && pen.measureText(`${letters.join("")}…`).width > width) letters = letters.slice(0, Math.min(letters.length - 1, 300));
  return `${letters.join("")}…`;
}

function drawLegend(pen, rows, top, width) {
  const write = (text, weight, colour, left, right, y) => {
    Object.assign(pen, { font: `${weight} 13px ${FONT}`, fillStyle: colour });
    pen.fillText(fitted(pen, text, right - left - 10), left, y);
  };
  const [left, value, note] = [LEGEND_MARGIN_PX + 18, width * 0.44, width * 0.62];
  rows.forEach((row, index) => {
    const y = top + LEGEND_MARGIN_PX + index * LEGEND_ROW_PX + 16;
    if (row.caveat) return write(row.caveat, 400, "#8a5a00", left, width, y);
    pen.fillStyle = colourOf(row.id);
    pen.fillRect(LEGEND_MARGIN_PX, y - 10, 10, 10);
    write(row.name, 500, "#1b2224", left, value, y);
    write(row.text, 700, "#1b2224", value, row.note ? note : width, y);
    write(row.note, 400, "#5f696b", note, width, y);
  });
}

async function savedPicture() {
  const scale = SAVED_SIDE_PX / Math.max(...state.photo.size);
  const [width, height] = state.photo.size.map((side) => Math.round(side * scale));
  const marks = svg("svg", { width: 2 * width, height: 2 * height, viewBox: `0 0 ${width} ${height}` },
    drawing((point) => point.map((value) => value * scale), [width, height], true));
  const overlay = h("img", { src: `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(marks))}` });
  await overlay.decode();
  const rows = legendRows();
  const canvas = h("canvas", { width: 2 * width, height: 2 * (height + rows.length * LEGEND_ROW_PX + 2 * LEGEND_MARGIN_PX) });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(2, 2);
  for (const layer of [$("photo"), overlay]) pen.drawImage(layer, 0, 0, width, height);
  drawLegend(pen, rows, height, width);
  return canvas.toDataURL("image/jpeg", 0.9);
}

$("save-picture").onclick = async () => {
  const src = await savedPicture();
  if (await host.save(fileName("jpg"), "image/jpeg", src.split(",")[1])) return;
  showDialog("This chat saves no files, so copy the picture", h("img", { src, alt: "The photo with its measurements" }));
};

$("save-csv").onclick = async () => {
  const { text } = await act("spreadsheet", { photo: state.photo.photo, units: state.units });
  if (await host.save(fileName("csv"), "text/csv", await base64Of(new Blob([text])))) return;
  showDialog("This chat saves no files, so copy the rows", h("textarea", { value: text.trim(), readOnly: true, rows: 8, ariaLabel: "CSV" }));
};
