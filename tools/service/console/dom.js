// The only code that builds DOM. Strings always become text nodes, and a drawing changes only what differs from the
// last, so focus, selection and scrolling outlast polling.

const svgTags = new Set(["svg", "path"]);
/** @type {WeakMap<Node, {id: string, props: Props}>} */
const drawn = new WeakMap();
/** @type {(() => void)[]} */
const afterwards = [];
let draw = () => {};
let due = false;

/**
 * Describes an element: h("a.button", { href }, "Open"). The props may be left out.
 * @type {(selector: string, first?: Props | Child, ...rest: Child[]) => View}
 */
export const h = (selector, first, ...rest) => {
  const [tag, ...classes] = selector.split(".");
  const hasProps = first && typeof first === "object" && !Array.isArray(first) && !("tag" in first);
  const { test, ...props } = /** @type {Props} */ (hasProps ? first : {});
  return {
    tag: tag || "div",
    props: { ...props, class: classes.join(" ").trim() || null, "data-test": test },
    children: hasProps ? rest : [/** @type {Child} */ (first), ...rest],
  };
};

/**
 * Names each child by its key or its place, counting absent ones, so that one that appears displaces no other.
 * @type {(children: Child[], path?: string, named?: Map<string, View | string>) => Map<string, View | string>}
 */
const identify = (children, path = "", named = new Map()) => {
  children.forEach((child, place) => {
    if (Array.isArray(child)) identify(child, `${path}${place}.`, named);
    else if (child && typeof child === "object") {
      let id = `${path}${child.props.key ?? place}:${child.tag}`;
      if (named.has(id)) id += place;
      named.set(id, child);
    } else if (child || child === 0) named.set(`${path}${place}`, String(child));
  });
  return named;
};

/** @type {(element: HTMLElement, name: string, value: any, old: unknown) => void} */
const setProp = (element, name, value, old) => {
  if (name === "key" || name === "after") return;
  if (name === "value" || name === "checked") {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value ?? "");
  } else if (name.startsWith("on")) {
    const handle = (/** @type {Event} */ event) => {
      value(event);
      redraw();
    };
    Reflect.set(element, name, value ? handle : null);
  } else if (name === "style") {
    for (const property of Object.keys({ ...Object(old), ...value })) {
      element.style.setProperty(property, value?.[property] ?? "");
    }
  } else if (value !== old) {
    if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
      element.removeAttribute(name);
    } else element.setAttribute(name, value);
  }
};

/** @type {(view: View | string) => Node} */
const create = (view) => {
  if (typeof view === "string") return document.createTextNode(view);
  if (svgTags.has(view.tag)) return document.createElementNS("http://www.w3.org/2000/svg", view.tag);
  return document.createElement(view.tag);
};

/** @type {(parent: Node, children: Child[]) => void} */
const patch = (parent, children) => {
  const wanted = identify(children);
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const id = drawn.get(node)?.id;
    if (id && wanted.has(id)) kept.set(id, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [id, view] of wanted) {
    const node = kept.get(id) ?? create(view);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    const old = drawn.get(node)?.props;
    const props = typeof view === "string" ? {} : view.props;
    drawn.set(node, { id, props });
    if (typeof view !== "string") patch(node, view.children);
    else if (node.data !== view) node.data = view;
    for (const name of Object.keys({ ...old, ...props })) setProp(node, name, props[name], old?.[name]);
    if (props.after) afterwards.push(() => props.after?.(node, !old));
  }
};

/** Draws once more. Event handlers need not call it. A microtask, unlike a frame, also runs in a hidden tab. */
export const redraw = () => {
  if (!due) queueMicrotask(draw);
  due = true;
};

/** @type {(root: Node, view: () => Child) => void} */
export const mount = (root, view) => {
  draw = () => {
    due = false;
    patch(root, [view()]);
    for (const hook of afterwards.splice(0)) hook();
  };
  due = false;
  redraw();
};
