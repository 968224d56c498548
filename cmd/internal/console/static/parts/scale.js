// The axes of charts.

/** Returns round values from zero to at least the greatest. @param {number} greatest */
export function ticks(greatest) {
  const rough = (greatest || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  return Array.from({ length: Math.ceil((greatest || 1) / step) + 1 }, (_, i) => i * step);
}
