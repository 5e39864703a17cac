// Structures as balls and sticks. They are painted from back to front on plain canvases, of which
// a browser allows any number. All the scenes of a figure are seen through one camera.

const RADIANS_A_PIXEL = 0.01;
const PIXELS_A_KEY = 15;
const ZOOM_STEP = 1.3;
const LARGEST_SCALE = 85; // pixels for each Å
const MOST_IN_FRONT = 8; // rings; more are hidden by the atoms before them, like their balls
const MOST_NUMBERED = 24; // ringed atoms, beyond which their numbers would hide the structure
const FOG_FROM = 40; // atoms, from which those at the back fade
const KEY_TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const along = (start, vector, share) => start.map((value, axis) => value + share * vector[axis]);

class Camera {
  constructor() {
    this.reset();
  }

  reset() {
    this.axes = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]; // to the right, up, and to the reader
    this.zoom = 1;
  }

  // As if the near side of the structure were dragged by so many pixels.
  turn(right, down) {
    this.rotate(0, right * RADIANS_A_PIXEL);
    this.rotate(1, -down * RADIANS_A_PIXEL);
  }

  rotate(axis, angle) {
    const across = this.axes[axis];
    const depth = this.axes[2];
    this.axes[axis] = across.map((value, i) => Math.cos(angle) * value + Math.sin(angle) * depth[i]);
    this.axes[2] = depth.map((value, i) => Math.cos(angle) * value - Math.sin(angle) * across[i]);
  }
}

class View {
  static async of(figure) {
    const scenes = [];
    for (const element of figure.querySelectorAll(".scene")) {
      scenes.push({ ...(await readData(element)), canvas: element.querySelector("canvas") });
    }
    return new View(figure, scenes);
  }

  constructor(figure, scenes) {
    this.scenes = scenes;
    this.camera = new Camera();
    this.showsNumbers = false;
    this.picked = null; // the number of an atom that a point of a plot stands for
    const points = scenes.flatMap(outermostPoints);
    const margin = 0.25 + Math.max(...scenes.flatMap(scene => scene.kinds.map(kind => kind.radius)));
    this.halfWidth = margin + Math.max(...points.map(point => Math.hypot(...point)));
    // A long molecule lies sideways, and may fill the width as long as it does.
    const thickness = margin + Math.max(...points.map(([, y, z]) => Math.hypot(y, z)));
    this.halfHeight = Math.max(thickness, 0.6 * this.halfWidth);
    for (const scene of scenes) this.listenTo(scene);
    for (const button of figure.querySelectorAll("button")) {
      button.addEventListener("click", () => this.act(button));
    }
    new ResizeObserver(() => this.paint()).observe(figure);
    whenThemeChanges(() => this.paint());
    this.paint();
  }

  act(button) {
    const action = button.dataset.action;
    if (action === "reset") this.camera.reset();
    if (action === "closer") this.camera.zoom *= ZOOM_STEP;
    if (action === "further") this.camera.zoom /= ZOOM_STEP;
    if (action === "numbers") {
      this.showsNumbers = !this.showsNumbers;
      button.setAttribute("aria-pressed", this.showsNumbers);
    }
    this.paint();
  }

  // Nothing listens to the wheel, which therefore scrolls the page.
  listenTo(scene) {
    const canvas = scene.canvas;
    let last = null; // the pointer's event, during a drag
    canvas.addEventListener("pointerdown", event => {
      if (!event.isPrimary || event.button) return;
      last = event;
      canvas.setPointerCapture(event.pointerId);
      this.nameAtom(scene, event);
    });
    canvas.addEventListener("pointermove", event => {
      if (!last) return this.nameAtom(scene, event);
      if (!event.isPrimary) return;
      const right = event.clientX - last.clientX;
      const down = event.clientY - last.clientY;
      // A finger that starts upwards or downwards is about to scroll.
      const mayScroll = event.pointerType === "touch" && last.type === "pointerdown";
      if (mayScroll && Math.abs(down) >= Math.abs(right)) return;
      last = event;
      hideTip();
      this.camera.turn(right, down);
      this.paint();
    });
    for (const name of ["pointerup", "pointercancel"]) canvas.addEventListener(name, () => (last = null));
    canvas.addEventListener("mouseleave", hideTip);
    canvas.addEventListener("keydown", event => {
      if (!(event.key in KEY_TURNS)) return;
      event.preventDefault();
      this.camera.turn(...KEY_TURNS[event.key].map(sign => sign * PIXELS_A_KEY));
      this.paint();
    });
  }

  nameAtom(scene, event) {
    const distance = ball => Math.hypot(ball.x - event.offsetX, ball.y - event.offsetY);
    const hit = scene.balls.filter(ball => distance(ball) < Math.max(ball.radius, 8));
    if (!hit.length) return hideTip();
    const front = hit.reduce((a, b) => (a.depth > b.depth ? a : b));
    showTip(`atom ${front.atom}, ${front.name}`, event.pageX, event.pageY + 18);
  }

  paint() {
    for (const scene of this.scenes) {
      if (scene.canvas.clientWidth) new Painter(this, scene).paint();
    }
  }
}

function outermostPoints(scene) {
  const tips = scene.arrows.flatMap(({ vectors }) => vectors.map((vector, i) => along(scene.pos[i], vector, 1)));
  return [...scene.pos, ...tips, ...scene.cell.flat()];
}

// Paints one scene once.
class Painter {
  constructor(view, scene) {
    const canvas = scene.canvas;
    this.view = view;
    this.scene = scene;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.lineCap = "round";
    const fitting = Math.min(this.width / 2 / view.halfWidth, this.height / 2 / view.halfHeight);
    this.scale = Math.min(fitting, LARGEST_SCALE) * view.camera.zoom;
  }

  project(point) {
    const [x, y, depth] = this.view.camera.axes.map(axis => dot(axis, point));
    return { x: this.width / 2 + this.scale * x, y: this.height / 2 - this.scale * y, depth };
  }

  paint() {
    const scene = this.scene;
    scene.balls = scene.pos.map((point, i) => {
      const { name, colour, radius } = scene.kinds[scene.kind[i]];
      return { ...this.project(point), atom: scene.atoms[i], name, colour, radius: Math.max(radius * this.scale, 2) };
    });
    const ringed = new Set(this.view.picked === null ? scene.marked : [this.view.picked]);
    const marked = scene.balls.filter((ball, i) => ringed.has(ball.atom) || scene.unmatched.includes(i));
    const areFew = marked.length <= MOST_IN_FRONT;
    const stickColour = themeColour("--stick");
    for (const edge of scene.cell) this.line(...edge.map(end => this.project(end)), stickColour, 0.6);

    const items = scene.balls.map(ball => ({ depth: ball.depth, paint: () => this.ball(ball) }));
    items.push(...scene.sticks.map(([first, second]) => this.stick(first, second, stickColour)));
    const arrows = this.arrows();
    items.push(...arrows);
    if (!areFew) items.push(...marked.map(ball => ({ depth: ball.depth + 1e-6, paint: () => this.ring(ball, 1.5) })));
    for (const item of items.sort((a, b) => a.depth - b.depth)) item.paint();

    // What the finding is about is painted again on top, so that no other atom hides it.
    marked.sort((a, b) => a.depth - b.depth);
    if (areFew) {
      if (scene.pos.length > FOG_FROM) marked.forEach(ball => this.ball(ball, false));
      for (const arrow of arrows) if (ringed.has(arrow.atom)) arrow.paint();
      marked.forEach(ball => this.ring(ball, 2));
    }
    const frontImages = new Map(marked.map(ball => [ball.atom, ball]));
    if (this.view.showsNumbers) this.numbers(scene.balls);
    else if (!scene.unmatched.length && frontImages.size <= MOST_NUMBERED) this.numbers(frontImages.values());
  }

  line(start, end, colour, width) {
    const pen = this.pen;
    pen.beginPath();
    pen.moveTo(start.x, start.y);
    pen.lineTo(end.x, end.y);
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.stroke();
  }

  circle({ x, y }, radius) {
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
  }

  // From 0 at the front to about a half at the back.
  fog(depth) {
    return this.scene.pos.length > FOG_FROM ? Math.max(0, 0.25 - (0.35 * depth) / this.view.halfWidth) : 0;
  }

  ball(ball, mayFade = true) {
    const pen = this.pen;
    const { x, y, radius } = ball;
    const shading = pen.createRadialGradient(x - radius / 3, y - radius / 3, 0, x, y, radius);
    shading.addColorStop(0, "#ffffff99");
    shading.addColorStop(0.5, "#80808000");
    shading.addColorStop(1, "#00000044");
    this.circle(ball, radius);
    for (const fill of [ball.colour, shading]) {
      pen.fillStyle = fill;
      pen.fill();
    }
    pen.strokeStyle = "#00000077";
    pen.lineWidth = 0.8;
    pen.stroke();
    if (!mayFade) return;
    pen.globalAlpha = this.fog(ball.depth);
    pen.fillStyle = themeColour("--stage");
    pen.fill();
    pen.globalAlpha = 1;
  }

  // It runs from one ball's surface to the other's, so it can be painted over the one behind.
  stick(first, second, colour) {
    const { pos, kinds, kind } = this.scene;
    const bond = along(pos[second], pos[first], -1);
    const inside = atom => Math.min(0.5, kinds[kind[atom]].radius / Math.hypot(...bond));
    const start = this.project(along(pos[first], bond, inside(first)));
    const end = this.project(along(pos[second], bond, -inside(second)));
    const depth = (start.depth + end.depth) / 2 - 0.01; // behind its balls in a flat drawing
    const isCrowded = this.scene.sticks.length > 3 * pos.length;
    const paint = () => {
      this.pen.globalAlpha = 1 - this.fog(depth);
      this.line(start, end, colour, isCrowded ? 1 : Math.max(1, 0.09 * this.scale));
      this.pen.globalAlpha = 1;
    };
    return { depth, paint };
  }

  arrows() {
    const { arrows, pos, balls } = this.scene;
    const items = [];
    for (const { colour, vectors } of arrows) {
      vectors.forEach((vector, i) => {
        const tip = this.project(along(pos[i], vector, 1));
        const paint = () => this.arrow(balls[i], tip, themeColour(`--arrow-${colour}`), colour ? 1.6 : 2.8);
        items.push({ depth: balls[i].depth + 1e-4 * (1 + colour), atom: balls[i].atom, paint });
      });
    }
    return items;
  }

  arrow(start, tip, colour, width) {
    const length = Math.hypot(tip.x - start.x, tip.y - start.y);
    if (length < 3) return;
    const pen = this.pen;
    const head = Math.min(3.5 * width + 2, 0.6 * length);
    pen.save();
    pen.translate(tip.x, tip.y);
    pen.rotate(Math.atan2(tip.y - start.y, tip.x - start.x));
    this.line({ x: -length, y: 0 }, { x: -head, y: 0 }, colour, Math.min(width, head / 2.5));
    pen.fillStyle = colour;
    pen.fill(new Path2D(`M0 0 L${-head} ${0.42 * head} V${-0.42 * head} Z`));
    pen.restore();
  }

  ring(ball, width) {
    this.circle(ball, 1.1 * ball.radius + 1.5 * width);
    this.pen.strokeStyle = themeColour("--ring");
    this.pen.lineWidth = width;
    this.pen.stroke();
  }

  // Each goes to the first corner of its ball that is free, so two atoms in one place both show.
  numbers(balls) {
    const pen = this.pen;
    const taken = [];
    Object.assign(pen, { font: "600 13px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    Object.assign(pen, { fillStyle: themeColour("--ink"), strokeStyle: themeColour("--stage") });
    Object.assign(pen, { lineWidth: 3.5, lineJoin: "round" });
    for (const ball of [...balls].sort((a, b) => b.depth - a.depth)) {
      const width = pen.measureText(ball.atom).width;
      const reach = 0.8 * ball.radius + 8;
      const corners = [[1, -1], [-1, -1], [1, 1], [-1, 1]].map(([right, down]) => ({
        x: ball.x + right * (reach + width / 3),
        y: ball.y + down * reach,
      }));
      const isFree = spot => taken.every(({ x, y }) => Math.abs(x - spot.x) > width + 3 || Math.abs(y - spot.y) > 13);
      const spot = corners.find(isFree);
      if (!spot) continue;
      taken.push(spot);
      pen.strokeText(ball.atom, spot.x, spot.y);
      pen.fillText(ball.atom, spot.x, spot.y);
    }
  }
}

// The frames behind a plot or a list, of which one is shown at a time.
class Gallery {
  static async within(parent) {
    const element = parent.querySelector(".gallery");
    return element && new Gallery(element, (await readData(element)).figures);
  }

  constructor(element, figures) {
    this.stage = element.querySelector(".shown");
    this.figures = figures;
  }

  has(frame) {
    return frame in this.figures;
  }

  // `atom` is ringed in place of the frame's own rings, and `about` says what was picked.
  async show(frame, atom = null, about = "") {
    const remark = Object.assign(document.createElement("p"), { className: "remark", textContent: about });
    this.stage.innerHTML = this.figures[frame] ?? ""; // which the template has escaped
    this.stage.prepend(remark);
    if (this.has(frame)) {
      const view = await View.of(this.stage.querySelector(".view"));
      view.picked = atom;
      view.paint();
      if (atom !== null) {
        const isShown = view.scenes[0].atoms.includes(atom);
        this.stage.querySelector(".scene p span").textContent = `Atom ${atom} ${isShown ? "is ringed" : "lies outside the part shown"}.`;
      }
    } else {
      const kept = Object.keys(this.figures).length.toLocaleString("en");
      remark.append(`. To stay small, this page holds the atoms of only ${kept} frames, the worst first.`);
    }
    this.stage.scrollIntoView({ block: "nearest" });
  }
}
