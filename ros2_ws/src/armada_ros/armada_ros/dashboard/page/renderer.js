// A worker that draws the 3D view. Without a graphics card a frame can take long, and on the
// page's own thread it would hold up Stop.

import { cylinder, faceted, roundedBox } from "./shapes.js";

const COLOURS = {
  table: [0.25, 0.31, 0.4, 1],
  frame: [0.33, 0.38, 0.47, 1],
  motor: [0.24, 0.27, 0.33, 1],
  link: [0.9, 0.93, 0.97, 1],
  left: [0.3, 0.72, 1, 1],
  right: [0.72, 0.58, 1, 1],
  cube: [1.1, 1.1, 1.1, 1],
  unseenCube: [0.45, 0.45, 0.45, 1],
  ink: [0.04, 0.04, 0.05, 1],
  goal: [0.24, 0.92, 0.62, 0.55],
  shadow: [0.17, 0.215, 0.285, 1],
};
const VERTEX_SHADER = `#version 300 es
  layout(location = 0) in vec3 position;
  layout(location = 1) in vec3 normal;
  uniform vec3 origin, eye, stretch;
  uniform vec4 turn;
  uniform mat3 axes;
  uniform bool isShadow;
  uniform float shadowHeight;
  out vec3 place, facing;
  vec3 turned(vec3 v) { return v + 2. * cross(turn.xyz, cross(turn.xyz, v) + turn.w * v); }
  void main() {
    place = origin + turned(position);
    facing = turned(normal);
    if (isShadow) {
      place += vec3(.12, .18, -1.) * (place.z - shadowHeight);
      facing = vec3(0, 0, 1);
    }
    vec3 seen = (place - eye) * axes;
    gl_Position = vec4(seen.xy * stretch.xy, seen.z - .2, seen.z);
  }`;
const FRAGMENT_SHADER = `#version 300 es
  precision highp float;
  uniform vec3 eye, table, tableHalf;
  uniform vec4 colour;
  uniform bool isShadow;
  in vec3 place, facing;
  out vec4 pixel;
  void main() {
    float c = cos(table.z), s = sin(table.z);
    vec2 onTable = (place.xy - table.xy) * mat2(c, s, -s, c);
    if (isShadow && any(greaterThan(abs(onTable), tableHalf.xy))) discard;
    vec3 n = normalize(facing), toEye = normalize(eye - place);
    vec3 light = normalize(vec3(.5, -.25, .85));
    float lit = .36 + .1 * n.z + .46 * max(dot(n, light), 0.) + .2 * max(dot(n, toEye), 0.);
    float gloss = .14 * pow(max(dot(n, normalize(light + toEye)), 0.), 40.);
    pixel = vec4(colour.rgb * lit + gloss, 1.) * colour.a;
  }`;

const UNIFORMS =
  "origin turn eye axes stretch table tableHalf colour isShadow shadowHeight".split(" ");

let gl, description, uniforms, meshes;

// Each frame is answered, with whether it could be drawn.
onmessage = ({ data }) => {
  if (data.canvas) {
    gl = data.canvas.getContext("webgl2");
    data.canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    data.canvas.addEventListener("webglcontextrestored", build);
  } else if (data.description) {
    description = data.description;
    if (gl) build();
  } else {
    if (gl) draw(data);
    setTimeout(() => postMessage(Boolean(gl)));
  }
};

function build() {
  const program = gl.createProgram();
  for (const [kind, source] of Object.entries({ VERTEX_SHADER, FRAGMENT_SHADER })) {
    const shader = gl.createShader(gl[kind]);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  uniforms = Object.fromEntries(UNIFORMS.map((name) => [name, gl.getUniformLocation(program, name)]));
  for (const feature of [gl.DEPTH_TEST, gl.CULL_FACE, gl.BLEND]) gl.enable(feature);
  gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  const { puck_m, cube_size_m } = description;
  const body = (spare_m) =>
    puck_m
      ? cylinder(puck_m[0] + spare_m, puck_m[1] / 2 + spare_m)
      : roundedBox(Array(3).fill(cube_size_m / 2 - 0.001 + spare_m), 0.001);
  meshes = [
    body(0),
    faceted(description.cube_ink),
    body(0.001),
    ...description.shapes.map(({ triangles, core_m, radius_m }) =>
      triangles ? faceted(triangles) : roundedBox(core_m, radius_m),
    ),
  ].map(upload);
}

function upload(vertices) {
  const array = gl.createVertexArray();
  gl.bindVertexArray(array);
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(vertices), gl.STATIC_DRAW);
  for (const location of [0, 1]) {
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, 3, gl.FLOAT, false, 24, 12 * location);
  }
  return { array, count: vertices.length / 6 };
}

function draw({ width, height, focal, eye_m, axes, poses, isCubeSeen }) {
  const { table, shapes } = description;
  const { canvas } = gl;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  gl.viewport(0, 0, width, height);
  gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  gl.uniform3fv(uniforms.eye, eye_m);
  gl.uniformMatrix3fv(uniforms.axes, false, axes.flat());
  gl.uniform3f(uniforms.stretch, (focal * height) / width, focal, 1);
  gl.uniform3f(uniforms.table, table.centre_m[0], table.centre_m[1], table.yaw_rad);
  gl.uniform3fv(uniforms.tableHalf, table.size_m.map((size_m) => size_m / 2 - 0.006));
  const [cube, ink, goal, ...parts] = meshes;
  const solids = poses.shapes.map((pose, index) => [parts[index], pose, shapes[index].part]);
  if (poses.cube) {
    solids.push([cube, poses.cube, isCubeSeen ? "cube" : "unseenCube"]);
    paint(ink, poses.cube, "ink");
  }
  for (const [mesh, pose, colour] of solids) {
    paint(mesh, pose, colour);
    const castsShadow = pose[2] > table.top_m && colour !== "frame";
    if (castsShadow) paint(mesh, pose, "shadow", table.top_m + 0.0005);
  }
  if (poses.goal) paint(goal, poses.goal, "goal");
}

function paint(mesh, pose, colour, shadowHeight_m) {
  gl.uniform3fv(uniforms.origin, pose.slice(0, 3));
  gl.uniform4fv(uniforms.turn, pose.slice(3));
  gl.uniform4fv(uniforms.colour, COLOURS[colour]);
  gl.uniform1i(uniforms.isShadow, colour === "shadow");
  gl.uniform1f(uniforms.shadowHeight, shadowHeight_m ?? 0);
  gl.bindVertexArray(mesh.array);
  gl.drawArrays(gl.TRIANGLES, 0, mesh.count);
}
