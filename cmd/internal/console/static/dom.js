// Pages describe themselves with h, and patch changes only what differs. So a refresh
// keeps the focus, the scroll and what was typed, and text is never read as markup.

const svgTags = new Set(["svg", "path"]);

/** A description of an element. */
export class Sketch {
  /** @param {string} selector @param {Props} props @param {Child[]} children */
  constructor(selector, props, children) {
    this.selector = selector;
    this.props = props;
    this.children = children;
  }
}

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * @param {string} selector a tag and its classes, such as "td.number"
 * @param {(Props | Child)[]} parts the children, after any props: attributes, handlers, `style` and a list item's `key`
 */
export function h(selector, ...parts) {
  const [props, ...children] = parts[0]?.constructor === Object ? parts : [{}, ...parts];
  return new Sketch(selector, /** @type {Props} */ (props), /** @type {Child[]} */ (children));
}

/** @param {Element} parent @param {Child} content */
export function patch(parent, content) {
  const wanted = new Map(keyed(content, ""));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key ?? "";
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(child);
    if (child instanceof Sketch) {
      setProps(node, drawn.get(node)?.props ?? {}, child.props);
      patch(node, child.children);
    } else if (node.data !== child) {
      node.data = child;
    }
    drawn.set(node, { key, props: child instanceof Sketch ? child.props : {} });
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * An absent child keeps its position, so its siblings keep their keys when it comes and goes.
 * @param {Child} child @param {string} position @returns {[string, Sketch | string][]}
 */
function keyed(child, position) {
  if (Array.isArray(child)) return child.flatMap((item, i) => keyed(item, `${position}/${i}`));
  if (child instanceof Sketch) return [[`${child.selector} ${child.props.key ?? position}`, child]];
  return child ? [[position || "/", child]] : [];
}

/** @param {Sketch | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode(child);
  const [tag, ...classes] = child.selector.split(".");
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  return element;
}

/** @param {HTMLElement} element @param {Props} old @param {Props} props */
function setProps(element, old, props) {
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (name === "key" || value === old[name]) continue;
    if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
    else if (typeof value === "object")
      Object.assign(element.style, value); // the policy forbids a style attribute
    else if (value === undefined || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
}

/** @param {string} selector of an element that is there */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}
