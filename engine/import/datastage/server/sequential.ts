// The Sequential File stage of server jobs.
import { jobError } from '../../../../config/diagnostics.ts';
import type { Settings } from '../../converted.ts';
import type { Block } from '../block.ts';
import { schemaOf } from '../columns.ts';
import type { Link, Stage } from '../design.ts';
import type { Converter, Flow } from '../flow.ts';
import { plainName } from '../repository.ts';
import { encodingOf, fieldName, firstLine, textFile } from '../text-files.ts';
import { asText, byPosition, isOn, leadsTo, originOf, refuseKeys } from './values.ts';

/** A character may be given by its code, in three digits or as &H and hexadecimal. The code 0 means none. */
function characterOf(raw: string): string {
  if (!/^(\d{3}|&H[\da-f]+)$/i.test(raw)) return raw;
  const code = Number(raw.replace(/^&H/i, '0x'));
  return code === 0 ? '' : String.fromCodePoint(code);
}

function fixedSchema(flow: Flow, stage: Stage, link: Link, pin: Block): string {
  const fields = link.columns.map(({ name, record: { values } }, at) => {
    const width = Number(values.DisplaySize) || Number(values.Precision);
    if (!width) throw jobError(`the column ${name} has no width`);
    const space = at < link.columns.length - 1 ? Number(pin.values.ColSpace ?? 0) : 0;
    return `  ${fieldName(name)}: string {width=${width + space}};\n`;
  });
  const path = `schemas/${[flow.design, stage, link].map(({ name }) => plainName(name)).join('.')}.schema`;
  flow.files.set(path, `record {delim=none, padchar=' '} (\n${fields.join('')})\n`);
  return path;
}

function layoutOf(flow: Flow, stage: Stage, link: Link, pin: Block): Settings {
  const { FileName, ColDelim, Delimiter = ColDelim ?? ',', QuoteChar = '"', NullString } = pin.values;
  if (!FileName?.trim()) throw jobError(`the link ${link.name} names no file`);
  refuseKeys(flow, stage, pin, /^OmitNewLine$/);
  const common = { ...textFile(flow.path(FileName)), encoding: encodingOf(stage, flow) };
  if (isOn(pin, 'FixedWidth')) return { ...common, schema: fixedSchema(flow, stage, link, pin) };
  const [delimiter, quote] = [characterOf(Delimiter), characterOf(QuoteChar)];
  if (!delimiter && link.columns.length > 1) throw jobError(`the link ${link.name} has no delimiter`);
  return {
    ...common,
    delimiter: delimiter === ',' ? undefined : delimiter === '\t' ? 'tab' : flow.text(delimiter || '\0'),
    quote: quote === '"' ? undefined : quote || 'none',
    nulls: NullString || undefined,
  };
}

function addWrite(flow: Flow, stage: Stage, link: Link): void {
  const layout = layoutOf(flow, stage, link, link.end);
  const isQuoted = !layout.schema && layout.quote !== 'none';
  if (layout.schema && isOn(link.end, 'ColHeaders'))
    flow.gap('property', `${stage.type} ColHeaders`, 'a fixed-width file cannot have a header');
  if (layout.schema) flow.note('in fixed-width files, all values are aligned to the left');
  if (stage.record.values.UnixFormat !== '1')
    flow.note('its files have Unix line ends; lineEnd: crlf gives those of DOS');
  const others = link.columns.filter(({ type }) => !type.startsWith('string')).map(({ name }) => name);
  const quotes = isQuoted && others.length < link.columns.length;
  flow.add(originOf(stage, link), {
    type: 'write',
    from: flow.rows(link).link,
    ...layout,
    mode: isOn(link.end, 'Append') ? 'append' : undefined,
    header: isOn(link.end, 'ColHeaders') || undefined,
    ...(quotes && { quoteAll: true, unquoted: others }),
  });
}

/** Whether two pins would cut a file's lines in the same places. */
function haveSameLayout(written: Block, read: Block): boolean {
  const shape = (pin: Block): string =>
    String([
      isOn(pin, 'FixedWidth'),
      isOn(pin, 'ColHeaders'),
      characterOf(pin.values.Delimiter ?? pin.values.ColDelim ?? ','),
    ]);
  return shape(written) === shape(read);
}

function addRead(flow: Flow, stage: Stage, link: Link): void {
  const layout = layoutOf(flow, stage, link, link.start);
  const writers = flow.design.stages
    .flatMap(({ type, inputs }) => (type === stage.type ? inputs : []))
    .filter(
      ({ end, source }) =>
        end.values.FileName?.trim() === link.start.values.FileName?.trim() && !leadsTo(link.target, source),
    );
  const [writer] = writers;
  const isHandedOn = writers.length === 1 && writer.target === stage && !isOn(writer.end, 'Append');
  if (isHandedOn && haveSameLayout(writer.end, link.start))
    return flow.send(link, byPosition(flow, link.name, flow.rows(writer), link.columns));
  if (writer)
    flow.gap(
      'stage',
      'a file read after it is written',
      `it reads ${layout.path} after the job writes it: make two jobs`,
    );
  const columns = link.columns.map(asText);
  const name = flow.add(originOf(stage, link), {
    type: 'read',
    ...layout,
    ...firstLine(isOn(link.start, 'ColHeaders')),
    schema: layout.schema ?? schemaOf(columns),
  });
  flow.send(link, { link: name, columns });
}

export const sequentialFile: Converter = (stage, flow) => {
  const unsupported = stage.inputs.length > 0 ? /^(WithFilter|PipeStage|UnicodeBOM)$/ : /^WithFilter$/;
  refuseKeys(flow, stage, stage.record, unsupported);
  for (const link of stage.inputs) addWrite(flow, stage, link);
  for (const link of stage.outputs) addRead(flow, stage, link);
};
