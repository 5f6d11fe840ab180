import { onTestFinished, vi } from 'vitest';

export const DAY_MS = 86_400_000;

/** Sets this process's clock until the test ends. It goes on from there, unless it is stopped. */
export function setClock(now, { isStopped = false } = {}) {
  vi.useFakeTimers({ toFake: ['Date'], now, shouldAdvanceTime: !isStopped });
  onTestFinished(() => vi.useRealTimers());
}

/** A zone where it is now midday, so that no test there meets midnight. */
export function middayZone() {
  const hours = new Date().getUTCHours() - 12;
  return `Etc/GMT${hours < 0 ? '' : '+'}${hours}`;
}

/** As YYYYMMDD. */
export const daysAgoIn = (timeZone, days) =>
  new Date(Date.now() - days * DAY_MS).toLocaleDateString('sv', { timeZone }).replaceAll('-', '');
