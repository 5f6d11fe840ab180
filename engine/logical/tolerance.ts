import * as z from 'zod';
import { count } from '../../config/options.ts';

/** A count, or a share such as 2%. */
export type Tolerance = number | string;

export const toleranceOption = () =>
  z.union([count(), z.string().regex(/^\d+(\.\d+)?%$/)], {
    error: 'expected a count, or a share such as 2%',
  });

export const exceeds = (part: number, whole: number, most: Tolerance): boolean =>
  typeof most === 'string' ? Number(((100 * part) / whole).toFixed(10)) > parseFloat(most) : part > most;
