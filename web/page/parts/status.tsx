// Each status has a colour, a shape and a word.
import type { JSX } from 'preact';
import type { Progress, RunStatus } from '../../api.ts';

export type State = Progress['nodes'][string];

const RING = 'M8 2a6 6 0 1 0 .01 0';
const TICK = 'M3 8.5l3.5 3.5L13 4.5';
const CROSS = 'M4 4l8 8M12 4l-8 8';

type Look = { tone: string; shape: string };

const RUN_LOOKS: Record<RunStatus, Look> = {
  running: { tone: 'busy', shape: 'M8 2a6 6 0 1 1-6 6' },
  ok: { tone: 'good', shape: TICK },
  warning: { tone: 'warn', shape: 'M8 3v6M8 12.6v.4' },
  failed: { tone: 'bad', shape: CROSS },
  stopped: { tone: 'warn', shape: 'M4 4h8v8H4z' },
  crashed: { tone: 'bad', shape: 'M10 2L4.5 8h7L6 14' },
  reset: { tone: 'idle', shape: 'M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H6' },
  valid: { tone: 'good', shape: TICK },
  invalid: { tone: 'bad', shape: CROSS },
};

export const RUN_STATUSES = Object.keys(RUN_LOOKS) as RunStatus[];

const LOOKS: Record<State, Look> = {
  ...RUN_LOOKS,
  waiting: { tone: 'idle', shape: RING },
  'not run': { tone: 'idle', shape: 'M4 8h8' },
};

export const toneOf = (state?: State): string => (state ? LOOKS[state].tone : 'idle');

export function StatusIcon({ status }: { status: State }): JSX.Element {
  return (
    <svg class={`icon ${toneOf(status)}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={LOOKS[status].shape} />
    </svg>
  );
}

export function Status({ status }: { status: State }): JSX.Element {
  return (
    <span class={`status ${toneOf(status)}`}>
      <StatusIcon status={status} />
      {status}
    </span>
  );
}
