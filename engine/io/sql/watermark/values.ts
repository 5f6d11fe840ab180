// Arithmetic on a watermark's values, which are numbers or times as the database spells them.
import { type Clock, DAY_MS, momentAt } from '../../../../config/clock.ts';
import { jobError, showValue } from '../../../../config/diagnostics.ts';
import { duration } from '../../../../config/options.ts';

const TIME = /^(\d{4}-\d\d-\d\d)(?:([ T])(\d\d:\d\d:\d\d)(\.\d+)?(.*))?$/;
export const NUMBER = /^-?\d+(\.\d+)?$/;

/** Its zone counts only to tell two values apart. */
function msOf(value: string): number {
  const [, date, , time = '00:00:00', fraction = '', zone = ''] = TIME.exec(value)!;
  return Date.parse(`${date}T${time}${fraction}${zone.trim().replace(/^[-+]\d\d$/, '$&:00') || 'Z'}`);
}

/** The value that is `overlap` before another, but not before `least`. */
export function earlierBy(value: string, overlap: string | undefined, least?: string): string {
  if (overlap === undefined) return value;
  if (NUMBER.test(value) && /^\d+$/.test(overlap)) {
    const whole = (own: string): bigint => BigInt(own.split('.')[0]);
    const low = whole(value) - BigInt(overlap);
    return least !== undefined && whole(least) >= low ? least : String(low);
  }
  const [, date, mark, time, fraction = '', zone = ''] = TIME.exec(value) ?? [];
  const ms = /[a-z]$|^0$/.test(overlap) ? duration().safeParse(overlap).data : undefined;
  if (!date || ms === undefined)
    throw jobError(`the watermark ${showValue(value)} cannot go back by ${overlap}`, {
      hint: 'A number takes a whole number, as in overlap: 1000. A date or a time in ISO form takes a time, as in overlap: 10m.',
    });
  const unit = time ? 1000 : DAY_MS;
  const back = new Date(msOf(time ? `${date} ${time}` : date) - unit * Math.ceil(ms / unit)).toISOString();
  const low = time ? back.slice(0, 10) + mark + back.slice(11, 19) + fraction + zone : back.slice(0, 10);
  return least !== undefined && msOf(least) >= msOf(low) ? least : low;
}

/** The present, spelt as the value is, if that is a time still to come. */
export function presentBefore(value: string, { zone }: Clock): string | undefined {
  const [, date, mark, time] = TIME.exec(value) ?? [];
  if (!date) return undefined;
  const now = momentAt(Date.now(), zone).toFormat(time ? `yyyy-MM-dd'${mark}'HH:mm:ss` : 'yyyy-MM-dd');
  return value.slice(0, now.length) > now ? now : undefined;
}
