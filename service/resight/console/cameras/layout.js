// Places cameras so that distances on the page follow travel times (stress majorisation).

const ROUNDS = 200;

/** The shortest way between every two nodes. Nodes with no way between them are set well apart. */
function distances(count, links) {
  const table = Array.from({ length: count }, (_, i) =>
    Array.from({ length: count }, (_, j) => (i === j ? 0 : Infinity)),
  );
  for (const [i, j, length] of links) table[i][j] = table[j][i] = Math.min(table[i][j], length);
  for (let via = 0; via < count; via++) {
    for (const row of table) row.forEach((known, j) => (row[j] = Math.min(known, row[via] + table[via][j])));
  }
  const apart = table.flat().reduce((most, length) => (length < Infinity ? Math.max(most, length) : most), 1);
  return table.map((row) => row.map((length) => Math.min(length, apart)));
}

function relax(points, table) {
  points.forEach((point, i) => {
    let [x, y, total] = [0, 0, 0];
    points.forEach((other, j) => {
      if (i === j) return;
      const weight = table[i][j] ** -2;
      const stretch = table[i][j] / (Math.hypot(point.x - other.x, point.y - other.y) || 1);
      x += weight * (other.x + (point.x - other.x) * stretch);
      y += weight * (other.y + (point.y - other.y) * stretch);
      total += weight;
    });
    if (total) Object.assign(point, { x: x / total, y: y / total });
  });
}

/** Turn the points so that their longest extent runs across the page. */
function level(points) {
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [middleX, middleY] = [mean(({ x }) => x), mean(({ y }) => y)];
  const covariance = mean(({ x, y }) => (x - middleX) * (y - middleY));
  const angle =
    Math.atan2(
      2 * covariance,
      mean(({ x, y }) => (x - middleX) ** 2 - (y - middleY) ** 2),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return points.map(({ x, y }) => ({ x: x * cos + y * sin, y: y * cos - x * sin }));
}

/** `links` are [node, node, length], with lengths above zero. Returns each node's {x, y}. */
export function layOut(count, links) {
  const table = distances(count, links);
  const points = table.map((_, i) => ({
    x: Math.cos((2 * Math.PI * i) / count),
    y: Math.sin((2 * Math.PI * i) / count),
  }));
  for (let round = 0; round < ROUNDS; round++) relax(points, table);
  return level(points);
}
