// The clip browser. Only the clip on show has video elements, so the size of a split does not matter.
const { clips, methods, metrics } = window.board;
const ui = Object.fromEntries([...document.querySelectorAll("#clips [id]")].map((node) => [node.id, node]));
const SHOWN_AT_FIRST = 6;

let videos = [];
let timing = { frames: 1, fps: 1 };
let playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const metric = () => metrics[ui.metric.selectedIndex];
const score = (method, clip) => metric().values[method]?.[clip];
const printed = (value) => (value === undefined ? "n/a" : (value?.toFixed(metric().digits) ?? "no value"));

const boxes = methods.map(() => element("input", { type: "checkbox", onchange: showClip }));

function listClips() {
  const method = Number(ui.method.value);
  const sign = metric().better === "lower" ? -1 : 1;
  const lacks = (clip) => score(method, clip) == null;
  const wanted = ui.find.value.toLowerCase();
  const order = [...clips.keys()]
    .filter((clip) => clips[clip].toLowerCase().includes(wanted))
    .sort((a, b) => lacks(a) - lacks(b) || sign * (score(method, a) - score(method, b)) || 0);
  const options = document.createDocumentFragment();
  for (const clip of order) options.append(new Option(`${printed(score(method, clip))}\u2002${clips[clip]}`, clip));
  ui.list.replaceChildren(options);
  ui.list.selectedIndex = 0;
  boxes[method].checked = true;
  showClip();
}

function tile(method, index, clip) {
  const preview = method.previews[clip];
  let content = element("p", {}, "no video");
  if (preview) {
    const [file, frames, fps] = preview;
    timing = { frames, fps };
    content = element("video", { src: `previews/${file}`, muted: true, playsInline: true, preload: "auto" });
    videos.push(content);
  }
  const value = element("small", {}, method.isScored ? printed(score(index, clip)) : "");
  const caption = element("figcaption", { title: method.name }, method.name, value);
  return element("figure", { className: index === Number(ui.method.value) ? "chosen" : "" }, caption, content);
}

function showClip() {
  for (const video of videos) {
    video.removeAttribute("src"); // A browser has a limited number of decoders.
    video.load();
  }
  videos = [];
  const clip = Number(ui.list.value);
  const tiles = methods.flatMap((method, index) => (ui.list.value && boxes[index].checked ? tile(method, index, clip) : []));
  ui.stage.replaceChildren(...tiles);
  ui.frame.max = timing.frames - 1;
  showPosition(0);
}

function showPosition(frame) {
  ui.frame.value = frame;
  ui.position.value = `${frame + 1} / ${timing.frames}`;
}

function holdAt(frame) {
  for (const video of videos) {
    video.pause();
    video.currentTime = (frame + 0.5) / timing.fps;
  }
  showPosition(frame);
}

function setPlaying(value) {
  playing = value;
  ui.play.textContent = playing ? "Pause" : "Play";
  if (!playing) holdAt(Number(ui.frame.value));
}

// All videos start together once all are ready. If one falls behind, all go back to the slowest.
function keepInStep() {
  requestAnimationFrame(keepInStep);
  const sound = videos.filter((video) => !video.error);
  if (!playing || !sound.length || sound.some((video) => video.seeking || video.readyState < 2)) return;
  const times = sound.map((video) => video.currentTime);
  const frame = Math.min(Math.floor(Math.min(...times) * timing.fps), timing.frames - 1);
  if (sound.every((video) => video.ended)) return holdAt(0);
  if ((Math.max(...times) - Math.min(...times)) * timing.fps > 1.5) return holdAt(frame);
  for (const video of sound) {
    video.playbackRate = Number(ui.speed.value);
    if (video.paused && !video.ended) video.play().catch(() => {}); // It rejects if the clip changes first.
  }
  showPosition(frame);
}

methods.forEach((method, index) => {
  ui.shown.append(element("label", {}, boxes[index], method.name));
  boxes[index].checked = index < SHOWN_AT_FIRST;
  if (method.isScored) ui.method.add(new Option(method.name, index));
});
for (const { name } of metrics) ui.metric.add(new Option(name.replaceAll("_", " "), name));
if (metrics.some(({ name }) => name === "subject_consistency")) ui.metric.value = "subject_consistency";

ui.metric.onchange = ui.method.onchange = ui.find.oninput = listClips;
ui.list.onchange = showClip;
ui.play.onclick = () => setPlaying(!playing);
ui.frame.oninput = () => setPlaying(false);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[data-metric]");
  if (!link) return;
  ui.metric.value = link.dataset.metric;
  ui.method.value = methods.findIndex((method) => method.isScored && method.name === link.dataset.method);
  ui.find.value = "";
  listClips();
});

listClips();
if (timing.frames / timing.fps < 1.5) ui.speed.value = "0.25";
setPlaying(playing);
keepInStep();
