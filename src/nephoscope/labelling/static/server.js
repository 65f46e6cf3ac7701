// Talking to the server. Edits wait in an outbox, in order, until it has said that they are saved.
const RETRY_MS = 1000;

export const find = (selector) => document.querySelector(selector);

/** Leaves the same text alone, so that it stays selected and is not read out again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export class Server {
  /** `on` has saved(state, letter), refused(why) and stalled(why). */
  constructor(dataset, on) {
    this.dataset = dataset;
    this.on = on;
    // Edits that any tab left unsaved, also one that was closed. The server takes each only once.
    this.outbox = Object.keys(localStorage).filter((key) => key.startsWith(`${dataset} `)).sort()
      .map((key) => ({ ...JSON.parse(localStorage.getItem(key)), key }));
    this.posted = 0;
    this.sending = false;
    this.sent = 0;
    addEventListener("beforeunload", (event) => this.isStalled && event.preventDefault());
  }

  address(path) {
    return `api/${this.dataset}/${path}`;
  }

  framePath(name, rest) {
    return `frames/${encodeURIComponent(name)}/${rest}`;
  }

  frameAddress(name, rest) {
    return this.address(this.framePath(name, rest));
  }

  post(path, body) {
    this.outbox.push({ path, body, key: body.id && this.#keep({ path, body }) });
    this.flush();
  }

  async flush() {
    if (this.sending) return;
    this.sending = true;
    while (this.outbox.length) {
      const letter = this.outbox[0];
      const { status, answer } = await this.#send(letter);
      // Another dataset's server must not take it, but this one's may come back.
      this.isStalled = !status || status === 409 || status > 500;
      if (this.isStalled) {
        this.on.stalled(answer.detail);
        await pause(RETRY_MS);
        continue;
      }
      this.outbox.shift();
      this.sent += 1;
      if (letter.key) localStorage.removeItem(letter.key);
      if (status === 200) this.on.saved(answer, letter);
      else this.on.refused(typeof answer.detail === "string" ? answer.detail : "The server could not do that.");
    }
    this.sending = false;
  }

  async #send({ path, body }) {
    try {
      const headers = { "Content-Type": "application/json" };
      const response = await fetch(this.address(path), { method: "POST", headers, body: JSON.stringify(body) });
      return { status: response.status, answer: await (response.ok ? response.json() : response.json().catch(() => ({}))) };
    } catch {
      return { answer: { detail: "The server doesn't answer. Start it again with the same command." } };
    }
  }

  /** Gives its key in the browser's storage. Keys sort in the order of the edits. */
  #keep(letter) {
    this.posted = Math.max(Date.now(), this.posted + 1);
    const key = `${this.dataset} ${this.posted} ${letter.body.id}`;
    try {
      localStorage.setItem(key, JSON.stringify(letter));
      return key;
    } catch {
      return null; // It is full. The outbox is still sent from memory.
    }
  }
}
