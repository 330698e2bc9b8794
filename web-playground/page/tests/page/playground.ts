/** The page as a user works it, and the fixtures that open it. */

import { test as base, expect, type Page } from "@playwright/test";
import { type Host, ownHost } from "./servers.ts";

export class Playground {
  readonly editor;
  readonly prompt;
  readonly output;
  readonly notices;
  readonly status;

  constructor(readonly page: Page) {
    this.editor = page.getByRole("textbox", { name: "Program" });
    this.prompt = page.getByRole("textbox", { name: "Console" });
    this.output = page.getByRole("log");
    this.notices = page.locator("#notices");
    this.status = page.locator("#status");
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true });
  }

  tab(name: string) {
    return this.page.getByRole("link", { name, exact: true });
  }

  async write(code: string): Promise<void> {
    await this.editor.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(code);
  }

  async start(code: string): Promise<void> {
    await this.write(code);
    await this.editor.press("Shift+Enter");
  }

  async run(code: string): Promise<void> {
    await this.start(code);
    await this.idle();
  }

  /** Runs a console entry, and gives the last block of the output. */
  async enter(entry: string): Promise<string> {
    await this.prompt.focus();
    await this.page.keyboard.insertText(entry);
    await this.prompt.press("Enter");
    await this.idle();
    return (await this.output.locator("> :last-child").innerText()).trim();
  }

  async idle(): Promise<void> {
    await expect(this.page.locator("body")).toHaveAttribute("data-state", "ready");
  }

  async drop(name: string, contents: string): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle(
      ({ name, contents }) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([contents], name));
        return transfer;
      },
      { name, contents },
    );
    await this.editor.dispatchEvent("dragover", { dataTransfer });
    await this.page.locator("#drop").dispatchEvent("drop", { dataTransfer });
  }
}

interface Shared {
  host: Host;
  loaded: Playground;
}

interface Own {
  /** One page with the engine in it serves many tests, since loading is slow. */
  app: Playground;
  /** A new page whose engine never arrives. */
  shell: Playground;
}

export const test = base.extend<Own, Shared>({
  host: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern.
    async ({}, use) => {
      const host = await ownHost();
      await use(host);
      host.close();
    },
    { scope: "worker" },
  ],
  loaded: [
    async ({ browser, host }, use) => {
      const page = await browser.newPage();
      await page.goto(host.url);
      await use(new Playground(page));
      await page.close();
    },
    { scope: "worker" },
  ],
  app: async ({ loaded }, use) => {
    const errors: Error[] = [];
    const note = (error: Error) => errors.push(error);
    loaded.page.on("pageerror", note);
    await loaded.tab("My draft").click();
    await loaded.idle();
    await use(loaded);
    loaded.page.off("pageerror", note);
    expect(errors).toEqual([]);
  },
  shell: async ({ context, page, host }, use) => {
    await context.route("**/engine/**", () => {});
    await page.goto(host.url);
    await use(new Playground(page));
  },
});
