import { expect } from "@playwright/test";
import { Playground, test } from "./playground.ts";

test("the editor works before the engine has loaded, and a run waits", async ({ shell }) => {
  await shell.start("def early(): pass");
  await expect(shell.editor.locator(".py-keyword").first()).toHaveText("def");
  await expect(shell.page.getByRole("progressbar")).toBeVisible();
  await expect(shell.button("Stop")).toBeEnabled();
  await shell.button("Stop").click();
  await expect(shell.button("Stop")).toBeDisabled();
});

test("loading shows its progress, and a failure can be tried again", async ({
  context,
  page,
  host,
}) => {
  const app = new Playground(page);
  let fail = () => {};
  const failure = new Promise<void>((resolve) => (fail = resolve));
  await context.route("**/numpy.zip*", (route) => failure.then(() => route.abort()), { times: 1 });
  await page.goto(host.url);
  await expect(app.status).toContainText(/Downloading [1-9]\d%/);
  fail();
  await expect(page.getByRole("alert")).toContainText(/did not load.*numpy\.zip/);
  await app.button("Try again").click();
  expect(await app.enter("6 * 7")).toBe("42");
});

test("the theme follows the system until one is chosen", async ({ shell }) => {
  const root = shell.page.locator("html");
  await shell.page.emulateMedia({ colorScheme: "dark" });
  await expect(root).toHaveCSS("color-scheme", "dark");
  await shell.button("Use the light theme").click();
  await shell.page.reload();
  await expect(root).toHaveCSS("color-scheme", "light");
});

test("a phone shows one pane, and nothing sticks out", async ({ shell }) => {
  await shell.page.setViewportSize({ width: 340, height: 640 });
  for (const name of ["Run", "Stop", "Share", "Help", "Code", "Output"]) {
    await expect(shell.button(name)).toBeInViewport({ ratio: 1 });
  }
  await expect(shell.output).toBeHidden();
  await shell.button("Run").click();
  await expect(shell.prompt).toBeInViewport({ ratio: 1 });
  await expect(shell.editor).toBeHidden();
  await shell.button("Code").click();
  await expect(shell.editor).toBeVisible();
});

test("the keyboard reaches every control, and is trapped in none", async ({ shell }) => {
  const { keyboard } = shell.page;
  await expect(shell.editor).toBeFocused();
  await keyboard.press("Control+`");
  await expect(shell.prompt).toBeFocused();

  const controls = shell.page.locator(":is(button, a, [role=textbox], [tabindex='0']):visible");
  const visited = new Set<number>();
  for (let presses = 2 * (await controls.count()); presses > 0; presses--) {
    const at = await controls.evaluateAll((all) => all.findIndex((one) => one.matches(":focus")));
    if (at >= 0) visited.add(at);
    await keyboard.press("Escape");
    await keyboard.press("Tab");
  }
  expect(visited.size).toBe(await controls.count());

  const divider = shell.page.getByRole("separator");
  await divider.press("ArrowRight");
  await expect(divider).toHaveAttribute("aria-valuenow", "48");
});
