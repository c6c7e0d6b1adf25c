// Works the equation again for the values in the form, by the rules of governance/metamodel/expression.py.

function evaluate(node, cells) {
  const cell = cells.get(node.column);
  switch (node.kind) {
    case "variable":
      return cell.value;
    case "threshold":
      return Number(cell.value >= node.value !== node.negated);
    case "one_of":
      return Number(node.levels.includes(cell.value) !== node.negated);
    case "missing":
      return Number(cell.missing !== node.negated);
    case "apply":
      return FAMILIES[node.family](evaluate(node.argument, cells), ...node.parameters);
    case "sum":
      return node.terms.reduce((sum, term) => sum + evaluate(term, cells), node.constant);
    default:
      return node.coefficient * node.factors.reduce((product, one) => product * evaluate(one, cells), 1);
  }
}

function linked(link, scores) {
  if (link === "softmax") {
    const weights = scores.map((score) => Math.exp(score - Math.max(...scores)));
    return weights.map((weight) => weight / weights.reduce((sum, one) => sum + one));
  }
  if (link === "logit") return [1 / (1 + Math.exp(-scores[0]))];
  return link === "log" ? [Math.exp(Math.min(scores[0], 700))] : scores;
}

function typed(control) {
  if (control.value === "") return null;
  if (control.type === "number") return control.valueAsNumber;
  return control.valueAsNumber / 86400000; // days since 1970-01-01
}

// What the reader must know about a typed value, if anything.
function remark(control, column, value) {
  if (control.validity.badInput) return "not a valid value";
  if (value === null) return "missing: the typical value is used";
  if (column.limit && (value < column.limit[0] || value > column.limit[1])) return "out of range: held at a limit";
  return value < column.low || value > column.high ? "outside the audited range" : "";
}

function read(form, fields) {
  const cells = new Map();
  form.querySelectorAll("input, select").forEach((control, place) => {
    const { columns, options } = fields[place];
    const values = options.length ? options[control.selectedIndex] : [typed(control)];
    if (!options.length) {
      control.closest("label").querySelector(".remark").textContent = remark(control, columns[0], values[0]);
    }
    columns.forEach((column, index) => {
      let value = values[index] ?? column.typical;
      if (column.limit) value = Math.min(Math.max(value, column.limit[0]), column.limit[1]);
      cells.set(column.name, { value, missing: values[index] === null });
    });
  });
  return cells;
}

function show(element, value, valid) {
  const digits = Number(element.dataset.decimals);
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  const text = Math.abs(value) < 1e12 && digits <= 8 ? value.toLocaleString("en", options) : value.toExponential(3);
  element.textContent = valid && Number.isFinite(value) ? text.replaceAll("-", "−") : "–";
  element.value = valid ? value : "";
  element.classList.toggle("zero", value === 0);
}

function calculate(form, data) {
  const cells = read(form, data.fields);
  const valid = [...form.querySelectorAll("input")].every((control) => !control.validity.badInput);
  const scores = data.expressions.map((expression) => evaluate(expression, cells));
  const outputs = linked(data.link, scores);
  for (const element of document.querySelectorAll("data[data-of]")) {
    const { of, index, term } = element.dataset;
    const value = { score: scores, output: outputs }[of]?.[index];
    show(element, value ?? evaluate(data.expressions[index].terms[term], cells), valid);
  }
  const chosen = data.cutOff === null ? outputs.indexOf(Math.max(...outputs)) : Number(outputs[0] >= data.cutOff);
  for (const element of document.querySelectorAll(".decision")) {
    element.textContent = valid ? data.decisions[chosen] : "–";
  }
}

const form = document.getElementById("calculator");
if (form) {
  const data = JSON.parse(document.getElementById("calculator-data").textContent);
  const update = (heading) => {
    calculate(form, data);
    for (const element of document.querySelectorAll(".case")) element.textContent = heading;
  };
  form.querySelector("fieldset").disabled = false;
  form.addEventListener("input", () => update("Your case"));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.querySelector("button").addEventListener("click", () => {
    form.reset();
    update("Typical case");
  });
}
