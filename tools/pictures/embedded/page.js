// Draws the figures that picture_html.cpp wrote into #data. A view paints only the cells that are
// on screen, so its cost does not grow with the tile. Users' text is only ever set as text.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const PALETTE = DATA.palette.map((rgb) => "#" + rgb.toString(16).padStart(6, "0"));
const NONE = -1;
const GLYPH = 7; // pixels across, in FONT
const LINE = 18;
const FONT = "11px monospace";
const LISTED_HOLDERS = 64;

const instantiate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const powerOfTwoOver = (x) => 2 ** Math.max(0, Math.ceil(Math.log2(x)));

function addText(parent, tag, text, className = "") {
  const node = Object.assign(document.createElement(tag), { textContent: text, className });
  return parent.appendChild(node);
}

// [first, step, count] stands for an arithmetic run.
function expand(runs) {
  const values = [];
  for (const run of runs) {
    if (!Array.isArray(run)) values.push(run);
    else for (let i = 0; i < run[2]; ++i) values.push(run[0] + i * run[1]);
  }
  return values;
}

// Who holds which element. A place is a position in `groups`, `indices` and `elements`.
class Picture {
  constructor(json) {
    Object.assign(this, json);
    for (const key of ["groups", "indices", "elements"]) this[key] = expand(json[key]);
    this.marks = new Map(json.marks);
    this.size = this.tooLarge ? 0 : this.axes.reduce((size, axis) => size * axis.size, 1);
    this.lowest = new Int32Array(this.size).fill(NONE);
    this.nextCopy = new Int32Array(this.elements.length);
    for (let place = this.elements.length; place-- > 0; ) {
      this.nextCopy[place] = this.lowest[this.elements[place]];
      this.lowest[this.elements[place]] = place;
    }
  }

  coordinates(element) {
    const point = [];
    for (const axis of [...this.axes].reverse()) {
      point.unshift(BigInt(axis.origin) + BigInt(element % axis.size));
      element = Math.floor(element / axis.size);
    }
    return point;
  }

  elementAt(point) {
    if (this.tooLarge || point?.length !== this.axes.length) return NONE;
    let element = 0;
    for (const [i, axis] of this.axes.entries()) {
      const step = Number(point[i] - BigInt(axis.origin));
      if (step < 0 || step >= axis.size) return NONE;
      element = element * axis.size + step;
    }
    return element;
  }

  placesOf(element) {
    const places = [];
    for (let place = this.lowest[element]; place >= 0; place = this.nextCopy[place]) places.push(place);
    return places;
  }

  label(element) {
    const place = this.lowest[element];
    if (place === NONE) return this.values[element] || "·";
    const [group, index] = [this.groups[place], this.indices[place]];
    if (this.kind === "threads") return `${this.inTensorMemory ? "L" : "T"}${group}:${index}`;
    return this.groups.at(-1) > 0 ? `${group}:${index}` : `${index}`;
  }

  describe(place) {
    const index = this.indices[place];
    const digits = [];
    let rest = this.groups[place];
    for (const axis of this.groupAxes.filter((axis) => axis.size > 1)) {
      digits.push(`${axis.name} ${rest % axis.size}`);
      rest = Math.floor(rest / axis.size);
    }
    const here = `${this.indexName} ${index}`;
    if (this.inTensorMemory) return [...digits, here].join(", ");
    if (this.kind === "threads") {
      return `thread ${this.groups[place]}${digits.length > 1 ? ` (${digits.join(", ")})` : ""}, ${here}`;
    }
    if (this.kind !== "memory") return [here, ...digits].join(", ");
    const word = Math.floor((index * this.bits) / 32);
    return [...digits, here, `bank ${((word % this.banks) + this.banks) % this.banks}`].join(", ");
  }

  // The other elements of the threads that hold this one.
  neighboursOf(element) {
    const neighbours = new Uint8Array(this.size);
    if (this.kind !== "threads" || element === NONE) return neighbours;
    const threads = new Set(this.placesOf(element).map((place) => this.groups[place]));
    this.groups.forEach((thread, place) => {
      if (threads.has(thread)) neighbours[this.elements[place]] = 1;
    });
    return neighbours;
  }
}

// One grid in a scrolling viewport: the cells on one canvas, and the pointer's marks on another.
class View {
  constructor(figure, picture, json) {
    Object.assign(this, json, { figure, picture, element: NONE, neighbours: [] });
    this.elements = expand(json.elements);
    this.colours = expand(json.colours);
    this.left = (json.rowLabelWidth + 1) * GLYPH;
    this.labelWidth = json.cellWidth * GLYPH + 6;

    this.node = instantiate("view");
    this.node.dataset.view = json.view;
    this.node.querySelector("h3").textContent = json.view;
    this.node.querySelector(".note").textContent = json.caption;
    this.viewport = this.node.querySelector(".viewport");
    [this.paper, this.overlay] = this.node.querySelectorAll("canvas");
    this.overlay.role = "img";
    this.overlay.ariaLabel = json.caption;
    this.listen();
  }

  listen() {
    const onClick = (name, action) => this.node.querySelector(name).addEventListener("click", action);
    onClick(".in", () => this.zoom(this.width * 1.5, this.height * 1.5));
    onClick(".out", () => this.zoom(this.width / 1.5, this.height / 1.5));
    onClick(".fit", () => this.fit());
    onClick(".read", () => this.zoom(this.labelWidth, LINE));
    this.viewport.addEventListener("scroll", () => this.paint());
    this.viewport.addEventListener("keydown", (event) => this.press(event));
    this.overlay.addEventListener("mousemove", (event) => this.figure.hover(this.pointAt(event)));
    this.overlay.addEventListener("mouseleave", () => this.figure.hover(null));
    this.overlay.addEventListener("click", (event) => this.figure.pin(this.pointAt(event)));
  }

  start() {
    const fits = this.left + this.columns.length * this.labelWidth <= this.viewport.clientWidth;
    if (fits && this.rows.length <= 256) this.zoom(this.labelWidth, LINE);
    else this.fit();
    new ResizeObserver(() => this.paint()).observe(this.viewport);
  }

  fit() {
    const across = (this.viewport.offsetWidth - this.left - LINE) / this.columns.length;
    const down = (0.75 * innerHeight - LINE) / this.rows.length;
    const width = Math.min(across, this.labelWidth);
    const height = Math.min(down, LINE);
    // A tensor keeps its proportions, unless that would hide its labels.
    const square = this.view === "tensor" && width < this.labelWidth;
    const side = Math.max(Math.min(width, height), 2);
    this.zoom(square ? side : width, square ? side : height);
  }

  // Keeps the chosen element in sight.
  zoom(width, height) {
    this.width = Math.min(Math.max(width, 1), 3 * this.labelWidth);
    this.height = Math.min(Math.max(height, 1), 3 * LINE);
    const extent = this.node.querySelector(".extent").style;
    extent.width = `${Math.ceil(this.left + this.columns.length * this.width)}px`;
    extent.height = `${Math.ceil(LINE + this.rows.length * this.height)}px`;
    this.reveal();
    this.paint();
  }

  reveal() {
    if (this.element === NONE) return;
    const cell = this.elements.indexOf(this.element);
    if (cell < 0) return;
    const port = this.viewport;
    const x = (cell % this.columns.length) * this.width;
    const y = Math.floor(cell / this.columns.length) * this.height;
    const [across, down] = [port.clientWidth - this.left, port.clientHeight - LINE];
    if (x < port.scrollLeft || x + this.width > port.scrollLeft + across) port.scrollLeft = x - across / 2;
    if (y < port.scrollTop || y + this.height > port.scrollTop + down) port.scrollTop = y - down / 2;
  }

  pointIn(row, column) {
    if (row < 0 || row >= this.rows.length || column < 0 || column >= this.columns.length) return null;
    const element = this.elements[row * this.columns.length + column];
    return element === NONE ? null : this.picture.coordinates(element);
  }

  pointAt({ offsetX, offsetY }) {
    if (offsetX < this.left || offsetY < LINE) return null;
    return this.pointIn(Math.floor((offsetY - LINE + this.viewport.scrollTop) / this.height),
                        Math.floor((offsetX - this.left + this.viewport.scrollLeft) / this.width));
  }

  press(event) {
    if (event.key === "Escape") this.figure.pin(null);
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const cell = this.element === NONE ? -1 : this.elements.indexOf(this.element);
    const across = this.columns.length;
    const point = cell < 0 ? this.pointIn(0, 0)
                           : this.pointIn(Math.floor(cell / across) + step[0], (cell % across) + step[1]);
    if (point) this.figure.pin(point);
  }

  label(cell) {
    const element = this.elements[cell];
    if (this.view === "bits") return this.colours[cell] === NONE ? "·" : "1";
    if (element === NONE) return "";
    return this.view === "tensor" ? this.picture.label(element) : this.picture.coordinates(element).join(",");
  }

  // Clears a canvas, and gives it the viewport's size.
  context(canvas) {
    const { clientWidth, clientHeight } = this.viewport;
    Object.assign(canvas, { width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio });
    Object.assign(canvas.style, { width: `${clientWidth}px`, height: `${clientHeight}px` });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    return Object.assign(context, { font: FONT, textAlign: "center", textBaseline: "middle" });
  }

  // The rows or columns on screen, each as [number, first pixel, pixels].
  visible(count, size, scroll, margin, room) {
    const edge = (i) => Math.round(margin + i * size - scroll);
    const spans = [];
    for (let i = Math.floor(scroll / size); i < count && edge(i) < room; ++i) {
      spans.push([i, edge(i), edge(i + 1) - edge(i)]);
    }
    return spans;
  }

  forEachCell(visit) {
    for (const [row, y, height] of this.shownRows) {
      for (const [column, x, width] of this.shownColumns) visit(row * this.columns.length + column, x, y, width, height);
    }
  }

  paint() {
    const port = this.viewport;
    this.shownRows = this.visible(this.rows.length, this.height, port.scrollTop, LINE, port.clientHeight);
    this.shownColumns = this.visible(this.columns.length, this.width, port.scrollLeft, this.left, port.clientWidth);
    const context = this.context(this.paper);
    const labelled = this.width >= this.labelWidth - 4 && this.height >= 12;
    const seam = Math.min(this.width, this.height) >= 8 ? 1 : 0;
    this.forEachCell((cell, x, y, width, height) => {
      context.fillStyle = PALETTE[this.colours[cell]] ?? "#f0f0f0";
      context.fillRect(x, y, width - seam, height - seam);
      if (this.picture.paintsMarks && this.picture.marks.has(this.elements[cell])) {
        this.paintMark(context, x, y, width - seam, height - seam);
      }
      if (!labelled) return;
      context.fillStyle = "#111";
      context.fillText(this.label(cell), x + width / 2, y + height / 2);
    });
    this.paintHeadings(context);
    this.paintPointer();
  }

  // A red corner, which leaves the cell's own colour in sight, or all of a cell that is too small.
  paintMark(context, x, y, width, height) {
    const corner = Math.min(width, height, 9);
    context.fillStyle = "#c0001a";
    if (corner < 6) return context.fillRect(x, y, width, height);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + corner * 0.8, y);
    context.lineTo(x, y + corner * 0.8);
    context.fill();
  }

  paintHeadings(context) {
    context.clearRect(0, 0, this.viewport.clientWidth, LINE);
    context.clearRect(0, 0, this.left, this.viewport.clientHeight);
    context.fillStyle = "#555e68";
    const longest = Math.max(...this.shownColumns.map(([column]) => this.columns[column].length));
    const columnStep = powerOfTwoOver((longest * GLYPH + 4) / this.width);
    for (const [column, x, width] of this.shownColumns) {
      if (column % columnStep === 0 && x >= this.left) context.fillText(this.columns[column], x + width / 2, LINE / 2);
    }
    context.textAlign = "right";
    const rowStep = powerOfTwoOver(13 / this.height);
    for (const [row, y, height] of this.shownRows) {
      if (row % rowStep === 0 && y >= LINE) context.fillText(this.rows[row], this.left - 4, y + height / 2);
    }
  }

  paintPointer() {
    const context = this.context(this.overlay);
    if (this.element === NONE) return;
    context.rect(this.left - 2, LINE - 2, this.viewport.clientWidth, this.viewport.clientHeight);
    context.clip();
    context.fillStyle = Math.min(this.width, this.height) < 8 ? "#000a" : "#0003";
    context.lineWidth = 2;
    this.forEachCell((cell, x, y, width, height) => {
      const element = this.elements[cell];
      if (this.neighbours[element]) context.fillRect(x, y, width, height);
      if (element === this.element) context.strokeRect(x - 1, y - 1, width + 1, height + 1);
    });
  }
}

// Pictures side by side, which follow one pointer.
class Figure {
  constructor(json) {
    this.node = document.body.appendChild(instantiate("figure"));
    const header = this.node.querySelector("header");
    if (json.title) addText(header, "h1", json.title);
    if (json.caption) addText(header, "p", json.caption);
    this.pinned = null;
    this.node.querySelector(".inspector").hidden = json.panels.length === 0;
    this.panels = json.panels.map((panel, column) => this.addPanel(new Picture(panel), column));
    for (const { views } of this.panels) views.forEach((view) => view.start());

    this.input = this.node.querySelector("input");
    this.input.addEventListener("input", () => this.pin(this.input.value.match(/-?\d+/g)?.map(BigInt), false));
    this.offerMarks();
  }

  offerMarks() {
    const next = this.node.querySelector(".next");
    const paint = this.node.querySelector(".paint");
    const marked = this.panels.find(({ picture }) => picture.marks.size > 0)?.picture;
    next.hidden = paint.hidden = !marked;
    paint.control.checked = marked?.paintsMarks;
    paint.addEventListener("change", () => {
      for (const { picture, views } of this.panels) {
        picture.paintsMarks = paint.control.checked;
        views.forEach((view) => view.paint());
      }
    });
    next.addEventListener("click", () => {
      const [elements, here] = [[...marked.marks.keys()], marked.elementAt(this.pinned)];
      this.pin(marked.coordinates(elements.find((element) => element > here) ?? elements[0]));
    });
  }

  addPanel(picture, column) {
    const heading = document.createElement("div");
    addText(heading, "h2", picture.title);
    addText(heading, "p", picture.summary, "note");
    const views = picture.grids.map((grid) => new View(this, picture, grid));
    [heading, ...views.map((view) => view.node)].forEach((node, row) => {
      node.style.setProperty("--row", row + 1);
      node.style.setProperty("--column", column + 1);
      this.node.querySelector(".panels").append(node);
    });
    return { picture, views, holders: addText(this.node.querySelector(".inspector .columns"), "div", "", "holders") };
  }

  hover(point) {
    this.show(point ?? this.pinned);
  }

  pin(point, spell = true) {
    this.pinned = point;
    if (spell) this.input.value = point?.join(", ") ?? "";
    this.show(point);
    for (const { views } of this.panels) views.forEach((view) => view.reveal());
  }

  show(point) {
    if (String(point) === this.shown) return;
    this.shown = String(point);
    for (const { picture, views, holders } of this.panels) {
      const element = picture.elementAt(point);
      const neighbours = picture.neighboursOf(element);
      for (const view of views) Object.assign(view, { element, neighbours }).paintPointer();
      holders.replaceChildren();
      if (element !== NONE) this.list(holders, picture, element);
      else if (point) addText(holders, "span", `(${point.join(", ")}) is not in this picture`, "note");
    }
  }

  list(node, picture, element) {
    const point = picture.coordinates(element);
    const places = picture.placesOf(element);
    if (picture.kind === "points") {
      addText(node, "b", picture.axes.map((axis, i) => `${axis.name} = ${point[i]}`).join(", "));
      if (picture.values[element]) addText(node, "span", `: ${picture.values[element]}`);
    } else {
      const listed = places.slice(0, LISTED_HOLDERS).map((place) => picture.describe(place));
      if (places.length > listed.length) listed.push(`and ${places.length - listed.length} more`);
      addText(node, "b", `(${point.join(", ")}) `);
      addText(node, "span", listed.join("; ") || "has no place");
    }
    if (picture.marks.has(element)) addText(node, "div", picture.marks.get(element) || "differs", "wrong");
  }
}

const figures = DATA.figures.map((json) => new Figure(json));
document.title = DATA.figures[0]?.title || DATA.figures[0]?.panels[0]?.title || document.title;
// page.html#3,5 opens with that element pinned.
if (location.hash) figures[0]?.pin(location.hash.replaceAll("%20", " ").match(/-?\d+/g)?.map(BigInt));
