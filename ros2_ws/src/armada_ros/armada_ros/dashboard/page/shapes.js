// Triangles to draw, as a position and a normal for each vertex.

import { cross, plus, unit } from "./space.js";

const STEPS = 5; // In a quarter of a circle.

// A sphere, pulled apart at its octants by the half-sizes `core_m`.
export function roundedBox(core_m, radius_m) {
  const arc = (quarters) =>
    quarters.flatMap((quarter) =>
      Array.from({ length: STEPS + 1 }, (_, step) => ({
        angle: ((quarter + step / STEPS) * Math.PI) / 2,
        middle: ((quarter + 0.5) * Math.PI) / 2,
      })),
    );
  const direction = (up, round) => [
    Math.cos(up) * Math.cos(round),
    Math.cos(up) * Math.sin(round),
    Math.sin(up),
  ];
  const vertex = (up, round) => {
    const octant = direction(up.middle, round.middle);
    const normal = direction(up.angle, round.angle);
    const corner = core_m.map((half_m, axis) => half_m * Math.sign(octant[axis]));
    return [...plus(corner, normal, radius_m), ...normal];
  };
  const rows = arc([-1, 0]).map((up) => arc([0, 1, 2, 3]).map((round) => vertex(up, round)));
  const quads = rows.slice(1).flatMap((above, row) =>
    above.map((_, column) => {
      const next = (column + 1) % above.length;
      return [rows[row][column], rows[row][next], above[next], above[column]];
    }),
  );
  const lid = (row) => [0, 1, 2, 3].map((quarter) => row[quarter * (STEPS + 1)]);
  quads.push(lid(rows[0]).reverse(), lid(rows.at(-1)));
  return quads.flatMap(([a, b, c, d]) => [a, b, c, a, c, d]).flat();
}

export function cylinder(radius_m, half_m) {
  const rim = (step, z_m) => {
    const angle = ((step / STEPS) * Math.PI) / 2;
    return [radius_m * Math.cos(angle), radius_m * Math.sin(angle), z_m];
  };
  const slice = (_, step) => {
    const [a, b] = [rim(step, -half_m), rim(step + 1, -half_m)];
    const [c, d] = [rim(step + 1, half_m), rim(step, half_m)];
    return [[a, b, c], [a, c, d], [d, c, [0, 0, half_m]], [b, a, [0, 0, -half_m]]];
  };
  return faceted(Array.from({ length: 4 * STEPS }, slice).flat());
}

export const faceted = (triangles) =>
  triangles.flatMap(([a, b, c]) => {
    const normal = unit(cross(plus(b, a, -1), plus(c, a, -1)));
    return [a, b, c].flatMap((corner) => [...corner, ...normal]);
  });
