/** Messages about the page itself. A new one replaces the last on the same topic. */

import { button, element, find } from "./dom.ts";

type Topic = "link" | "storage" | "files" | "engine" | "edit";

interface Options {
  isProblem?: boolean;
  actions?: Record<string, () => void>;
}

const shown = new Map<Topic, HTMLElement>();

export function notify(topic: Topic, text: string, { isProblem, actions }: Options = {}): void {
  dismiss(topic);
  const buttons = Object.entries(actions ?? {}).map(([label, action]) =>
    button("small", label, () => {
      dismiss(topic);
      action();
    }),
  );
  const close = button("close", "×", () => dismiss(topic));
  close.ariaLabel = "Dismiss";
  const notice = element("div", "notice", element("p", "", text), ...buttons, close);
  notice.classList.toggle("problem", isProblem ?? false);
  notice.role = isProblem ? "alert" : "status";
  shown.set(topic, notice);
  find("notices").append(notice);
}

export function dismiss(topic: Topic): void {
  shown.get(topic)?.remove();
  shown.delete(topic);
}
