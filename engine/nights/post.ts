// Sends a document to a monitoring service.
import { errorCode } from '../../config/diagnostics.ts';

const ANSWER_MS_MAX = 5000;

/** A user and a password in the URL become basic authentication. It rejects unless the service takes the document. */
export async function sendTo(
  url: URL,
  method: 'POST' | 'PUT',
  headers: Record<string, string>,
  body: string,
  redirect: RequestInit['redirect'] = 'follow',
): Promise<void> {
  const user =
    url.username &&
    Buffer.from(`${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`).toString('base64');
  const response = await fetch(url.origin + url.pathname + url.search, {
    method,
    headers: { ...(user && { authorization: `Basic ${user}` }), ...headers },
    body,
    redirect,
    signal: AbortSignal.timeout(ANSWER_MS_MAX),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`it answered ${response.status}`);
}

/** Why a service was not reached, in words that do not have its URL, which may hold a secret. */
export function causeOf(error: unknown): string {
  const { cause, message, name } = error as Error;
  if (name === 'TimeoutError') return `it did not answer in ${ANSWER_MS_MAX / 1000} s`;
  return errorCode(cause) ?? errorCode(error) ?? (error instanceof TypeError ? 'its URL is wrong' : message);
}
