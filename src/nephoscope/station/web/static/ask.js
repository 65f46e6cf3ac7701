export const find = (selector, within = document) => within.querySelector(selector);

/** The station's answer as JSON. Throws if there is none in time. */
export async function ask(path, seconds = 4) {
  const response = await fetch(path, { signal: AbortSignal.timeout(1000 * seconds) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

/** Calls `work` again and again, a second apart, whatever becomes of it. */
export async function repeat(work, failed = () => {}) {
  for (;;) {
    await work().catch(failed);
    await new Promise((wake) => setTimeout(wake, 1000));
  }
}

/** Leaves the same text alone, so that it stays selected and is not read out again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
