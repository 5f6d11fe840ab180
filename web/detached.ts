// Hands work to a process that outlives this one. The request goes down a channel, where ps cannot show it.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';

/** This program, started again. If it is released before it gets a request, or this process ends first, it exits. */
export class Detached {
  readonly #child: ChildProcess;
  readonly #answer: Promise<unknown[]>;

  constructor(args: string[], cwd?: string) {
    const child = fork(process.argv[1], args, {
      cwd,
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.#child = child;
    this.#answer = Promise.race([once(child, 'message'), once(child, 'disconnect')]);
    // That it could not start is told to whoever asks.
    this.#answer.catch(() => undefined);
  }

  get isConnected(): boolean {
    return this.#child.connected;
  }

  /** Resolves to its one answer, or to nothing if it ends without one. */
  async ask<Answer>(request: object): Promise<Answer | undefined> {
    if (this.isConnected) this.#child.send(request, () => undefined);
    const [answer] = await this.#answer;
    this.release();
    return answer as Answer | undefined;
  }

  release(): void {
    if (this.isConnected) this.#child.disconnect();
    this.#child.unref();
  }
}

/** The other end: the request, and the means to answer it. An answer that nobody waits for is dropped. */
export async function parentsRequest<Request, Answer>(): Promise<[Request, (answer: Answer) => void]> {
  const [request] = (await once(process, 'message')) as [Request];
  return [request, (answer) => void process.send!(answer, () => undefined)];
}
