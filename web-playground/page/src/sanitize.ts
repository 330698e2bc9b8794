/** Makes a program's HTML harmless: it can draw, but not run, load, link, or pose as a control. */

import DOMPurify from "dompurify";

const TAGS = `div span p pre code b i em strong small sub sup br hr img h1 h2 h3 h4 h5 h6 ul ol li
  dl dt dd blockquote table caption thead tbody tfoot tr th td details summary`.split(/\s+/);
const ATTRIBUTES = "style title alt src width height colspan rowspan open".split(" ");

DOMPurify.addHook("uponSanitizeAttribute", (_, attribute) => {
  if (attribute.attrName === "src") attribute.keepAttr = /^data:image\//.test(attribute.attrValue);
});

export function sanitize(html: string): DocumentFragment {
  const clean = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: TAGS,
    ALLOWED_ATTR: ATTRIBUTES,
    ALLOW_ARIA_ATTR: false,
    ALLOW_DATA_ATTR: false,
    RETURN_DOM_FRAGMENT: true,
  });
  return clean ?? new DocumentFragment();
}
