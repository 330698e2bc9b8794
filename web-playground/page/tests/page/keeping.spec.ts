import { deflateSync } from "node:zlib";
import { expect } from "@playwright/test";
import { Playground, test } from "./playground.ts";

// Links are out in the world, so this one must open for ever.
const VERSION_1 = "#v=1&code=eJwrKMrMK9FQKi7IL0otVrCzs1P4ML-3xV5JEwB6UAk4";

const link = (bytes: string | Buffer) => `#v=1&code=${deflateSync(bytes).toString("base64url")}`;

test("the draft and an example's edits survive a reload, apart", async ({ shell }) => {
  await shell.write("mine = 'é 🍄'");
  await shell.tab("Gradients").click();
  await shell.write("edited = 1");
  await shell.page.reload();
  await expect(shell.editor).toHaveText("edited = 1");
  await shell.page.goBack();
  await expect(shell.editor).toHaveText("mine = 'é 🍄'");
  await shell.page.reload();
  await expect(shell.editor).toHaveText("mine = 'é 🍄'");
});

test("a second tab follows the draft", async ({ shell, context, host }) => {
  const second = new Playground(await context.newPage());
  await second.page.goto(host.url);
  await second.write("newer = 1");
  await expect(shell.editor).toHaveText("newer = 1");
});

test("a shared link opens elsewhere, and waits to be run", async ({ shell, app, host }) => {
  await app.run("shared_has_run = False");
  await shell.write("shared_has_run = 'é 🍄'");
  await shell.button("Share").click();
  const address = await shell.page.getByRole("textbox", { name: "Link" }).inputValue();
  expect(address.split("#")[0]).toBe(host.url);

  await app.page.goto(address);
  await expect(app.editor).toHaveText("shared_has_run = 'é 🍄'");
  expect(await app.enter("shared_has_run")).toBe("False");
  await app.button("Run").click();
  await app.idle();
  expect(await app.enter("shared_has_run")).toBe("'é 🍄'");
  await app.tab("My draft").click();
  await expect(app.editor).toHaveText("shared_has_run = False");
});

test("a version 1 link replaces the draft only when asked", async ({ shell, host }) => {
  await shell.write("mine = 1");
  await shell.page.goto("about:blank");
  await shell.page.goto(host.url + VERSION_1);
  await expect(shell.editor).toHaveText('print("spores >>> 🍄?")');
  await expect(shell.notices).toContainText("has not run");
  await expect(shell.button("Stop")).toBeDisabled();
  await shell.write("theirs = 2");
  await shell.page.reload();
  await expect(shell.editor).toHaveText("theirs = 2");
  await shell.tab("My draft").click();
  await expect(shell.editor).toHaveText("mine = 1");

  await shell.tab("Shared").click();
  await shell.button("Replace my draft").click();
  await expect(shell.tab("My draft")).toHaveAttribute("aria-current", "page");
  await expect(shell.editor).toHaveText("theirs = 2");
  await shell.button("Undo").click();
  await expect(shell.editor).toHaveText("mine = 1");
});

test("a bad link is explained, and leaves the draft", async ({ shell, host }) => {
  await shell.write("mine = 1");
  const links: [string, string][] = [
    [VERSION_1.slice(0, -4), "damaged"],
    [VERSION_1.slice(0, 20) + "AAA" + VERSION_1.slice(23), "damaged"],
    ["#v=1&code=%%%", "damaged"],
    ["#v=1", "damaged"],
    ["#<b>", "damaged"],
    [link(Buffer.from([0xff, 0xfe])), "damaged"],
    [VERSION_1.replace("v=1", "v=2"), "needs a newer playground"],
    [link(Buffer.alloc(50_000_000, "#")), "too large"],
    ["#example=missing", "does not exist"],
  ];
  for (const [fragment, problem] of links) {
    await shell.page.goto(host.url + fragment);
    await expect(shell.page.getByRole("alert")).toContainText(problem);
    await expect(shell.editor).toHaveText("mine = 1");
    await shell.button("Dismiss").click();
  }
});

test("a program too large for a link is not given one", async ({ shell }) => {
  await shell.drop("large.py", "# 456789\n".repeat(30_000));
  await shell.button("Replace my draft with it").click();
  await shell.button("Share").click();
  await expect(shell.page.getByRole("alert")).toContainText("too large to share");
});

test("when storage is full, it says so and offers the text", async ({ shell }) => {
  await shell.page.evaluate(() => {
    for (let size = 1 << 23, key = 0; size > 0;) {
      try {
        localStorage.setItem(String(key++), "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await shell.write("mine = 1");
  await expect(shell.page.getByRole("alert")).toContainText(/will not store.*Download/);
});
