const svgTags = new Set(["svg", "g", "path", "circle", "rect", "text", "title", "defs", "marker"]);

/**
 * Makes an element. Strings become text nodes, so no text can turn into markup.
 * @param {string} name a tag, with any classes after dots
 * @param {Record<string, unknown> | null} [attributes] those that start with "--" are custom properties
 * @param {...Child} children
 * @returns {HTMLElement | SVGElement}
 */
function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (value === false || value === null || value === undefined) continue;
    if (key === "class") classes.push(String(value));
    else if (key.startsWith("--")) element.style.setProperty(key, String(value));
    else element.setAttribute(key, value === true ? "" : String(value));
  }
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

/** @param {Node} node */
const identity = (node) => node.nodeName + (node instanceof Element ? node.getAttribute("data-key") ?? "" : "");

/**
 * Makes an element's children like another's, and keeps those that stay, with their focus, scrolling and folding.
 * An element with a data-key is never reused for another key, so a focused button cannot come to mean another task.
 * @param {Element} old
 * @param {Element} fresh
 */
function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  const identities = new Set(wanted.map(identity));
  for (const child of [...old.childNodes]) {
    if (!identities.has(identity(child))) child.remove();
  }
  let at = old.firstChild;
  for (const child of wanted) {
    if (!at || identity(at) !== identity(child)) {
      old.insertBefore(child, at);
      continue;
    }
    if (at instanceof Element) {
      copyAttributes(at, child);
      patch(at, child);
    } else if (at.nodeValue !== child.nodeValue) {
      at.nodeValue = child.nodeValue;
    }
    at = at.nextSibling;
  }
  while (at?.nextSibling) at.nextSibling.remove();
  at?.remove();
}

/**
 * @param {HTMLElement} to
 * @param {HTMLElement} from
 */
function copyAttributes(to, from) {
  for (const name of new Set([...to.getAttributeNames(), ...from.getAttributeNames()])) {
    const value = from.getAttribute(name);
    if (name === "open" || value === to.getAttribute(name)) continue;
    if (value === null) to.removeAttribute(name);
    else if (name === "style") to.style.cssText = value;
    else to.setAttribute(name, value);
  }
  if (to instanceof HTMLOptionElement && document.activeElement !== to.parentNode) to.selected = from.hasAttribute("selected");
}

const iconPaths = {
  logo: "M1.5 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M14.5 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M9.5 12h5",
  good: "M5 12.5l4.5 4.5L19 7.5",
  bad: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  warn: "M12 5.5v8M12 18.4v.1",
  busy: "M8.5 6l9.5 6-9.5 6z",
  idle: "M7 12h10",
  back: "M9 5.5l-5 5 5 5M4 10.5h11a4.5 4.5 0 0 1 0 9h-2",
  said: "M5 6h14v10h-8l-4 3.5V16H5z",
};

/** @param {keyof iconPaths} name */
const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: iconPaths[name] }));

/**
 * Marks a row with a shape as well as a colour.
 * @param {string} tone
 * @param {keyof iconPaths} [shape]
 */
const mark = (tone, shape) => h("span.mark", { class: tone }, icon(shape ?? tone));

/**
 * @param {string} tone
 * @param {Child} label
 */
const badge = (tone, label) => h("span.badge", { class: tone }, label);

/**
 * @param {string} title
 * @param {Child} aside what stands beside the title
 * @param {...Child} content
 */
const panel = (title, aside, ...content) =>
  h("section.panel", { "data-key": title }, h("div.panel-head", null, h("h2", null, title), aside), content);

/** @param {Child} words */
const empty = (words) => h("p.empty", null, words);

/**
 * Shows the `code` of a line as code.
 * @param {string} line
 */
const withCode = (line) => line.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", null, part) : part));

/**
 * Shows output in a box that the keyboard can scroll.
 * @param {string} content
 */
const output = (content) => h("pre.output", { tabindex: 0 }, content);
