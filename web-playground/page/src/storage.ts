/** What the browser keeps for us. It may refuse, as when it is full or storage is turned off. */

const PREFIX = "sporeling.v1.";

export class Slot {
  readonly key: string;

  /** `sessionStorage` lasts as long as the tab. */
  constructor(
    name: string,
    private readonly area: "localStorage" | "sessionStorage" = "localStorage",
  ) {
    this.key = PREFIX + name;
  }

  read(): string | null {
    try {
      return window[this.area].getItem(this.key);
    } catch {
      return null;
    }
  }

  /** Says whether it was kept. */
  write(value: string | null): boolean {
    try {
      if (value === null) window[this.area].removeItem(this.key);
      else window[this.area].setItem(this.key, value);
      return true;
    } catch {
      return false;
    }
  }
}
