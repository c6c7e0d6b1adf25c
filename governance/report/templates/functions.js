// The families of governance/meijer/catalogue.py, each as a function of its argument and its parameter.

function series(first, ratio) {
  let sum = first;
  for (let n = 1, term = first; Math.abs(term) > 1e-17 * Math.abs(sum) && Number.isFinite(sum); n++) {
    term *= ratio(n);
    sum += term;
  }
  return sum;
}

function lowergamma(u, a) {
  const x = Math.min(u, 60 + 3 * a); // past this, what is left of the integral is below rounding
  return series(Math.exp(a * Math.log(x) - x) / a, (n) => x / (a + n));
}

function gamma(a) {
  return a >= 1 ? lowergamma(Infinity, a) : gamma(a + 1) / a;
}

// The power series of I (sign 1) and of J (sign −1).
function bessel(u, order, sign) {
  if (order < 0 && Number.isInteger(order)) return sign ** order * bessel(u, -order, sign);
  return series((u / 2) ** order / gamma(order + 1), (n) => (sign * u * u) / (4 * n * (n + order)));
}

// For a large argument the series cancels itself away, and Hankel's expansion takes over.
function besselj(u, order) {
  if (u < 14 + Math.abs(order)) return bessel(u, order, -1);
  const phase = u - (order / 2 + 1 / 4) * Math.PI;
  let sum = 0;
  for (let k = 0, term = 1; k < Math.min(2 * u, 60); k++) {
    sum += term * Math.cos(phase + (k * Math.PI) / 2);
    term *= (4 * order * order - (2 * k + 1) ** 2) / (8 * u * (k + 1));
  }
  return Math.sqrt(2 / (Math.PI * u)) * sum;
}

const FAMILIES = {
  power: Math.pow,
  exp: Math.exp,
  log: Math.log,
  tanh: Math.tanh,
  atan: Math.atan,
  sin: Math.sin,
  cos: Math.cos,
  abs: Math.abs,
  max: Math.max,
  min: Math.min,
  besselj,
  besseli: (u, order) => bessel(u, order, 1),
  erf: (u) => (Math.sign(u) * lowergamma(u * u, 0.5)) / Math.sqrt(Math.PI),
  lowergamma,
};
