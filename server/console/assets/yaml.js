// Colours YAML a line at a time. It only has to look right: the server does the reading.
const token = /(?<comment>(?<=^|\s)#.*)|(?<key>(?<=^[\s-]*|[{,]\s*)[\p{L}\d_.-]+(?=:(\s|$)))|(?<expression>"?\$\{\{.*?\}\}"?)|(?<text>"[^"]*"|(?<!\w)'[^']*')/gu;

// Beyond these, typing would lag.
const mostLines = 3000, longestLine = 1000;

const span = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent });

function colourLine(line) {
  const row = span("", "");
  let done = 0;
  for (const match of line.length > longestLine ? [] : line.matchAll(token)) {
    const sort = Object.keys(match.groups).find(name => match.groups[name]);
    row.append(line.slice(done, match.index), span(sort, match[0]));
    done = match.index + match[0].length;
  }
  row.append(line.slice(done));
  return row;
}

// colour fills an element with a row for each line, and reports whether the text was short enough for that.
export function colour(element, text, row = colourLine) {
  const lines = text.split("\n");
  if (lines.length > mostLines) return false;
  element.replaceChildren(...lines.map(line => row(line)));
  return true;
}

// number is colour for text that is not YAML.
export const number = (element, text) => colour(element, text, line => span("", line));
