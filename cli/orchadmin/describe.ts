import { type DatasetDescription, formatBytes } from '../../engine/index.ts';

/** `shows` says whether an option is on. */
export function describeAsText(description: DatasetDescription, shows: (option: string) => boolean): string {
  const { name, created, partitioning, sortedBy, partitions, segments, columns } = description;
  const size = (bytes: number): string => (shows('-d') ? String(bytes) : formatBytes(bytes));
  const counts = ({ records, blocks, bytes }: Record<'records' | 'blocks' | 'bytes', number>): string[] => [
    `  records: ${records}`,
    `  blocks : ${blocks}`,
    `  bytes  : ${size(bytes)}`,
  ];
  const listed = [...segments.entries()].filter(([, { valid }]) => valid || shows('-v'));
  const filesIn = (partition: number): string[] =>
    listed.flatMap(([index, { files }]) => [
      `    Segment ${index} :`,
      ...files
        .filter((file) => file.partition === partition)
        .map((file) => `      ${file.path}  ${file.bytes} bytes`),
    ]);
  const order = sortedBy.map(({ column, descending, caseless, nullsHigh }) =>
    [column, descending && 'desc', caseless && 'ci', nullsHigh && `nulls ${descending ? 'first' : 'last'}`]
      .filter(Boolean)
      .join(' '),
  );
  const [nameWidth, encodingWidth] = [
    Math.max(...columns.map((column) => column.name.length)),
    Math.max(...columns.map(({ encodings }) => encodings.join(', ').length)),
  ];
  const columnLines = columns.map(({ name: own, encodings, bytes }) =>
    `  ${own.padEnd(nameWidth)}  ${encodings.join(', ').padEnd(encodingWidth)}  ${bytes === null ? '' : size(bytes)}`.trimEnd(),
  );
  const sections = [
    [
      `Name: ${name}`,
      `Time of Creation: ${created}`,
      `Number of Partitions: ${partitions.length}`,
      `Number of Segments: ${segments.length}`,
      `Valid Segments: ${segments.filter(({ valid }) => valid).length}`,
      `Preserve Partitioning: ${description.preservePartitioning}`,
      `Partitioning: ${[partitioning.method, partitioning.key.join(', ')].filter(Boolean).join(' on ')}`,
      ...(order.length > 0 ? [`Sorted by: ${order.join(', ')}`] : []),
    ],
    ...(shows('-e') || shows('-v')
      ? listed.map(([index, segment]) => [
          `Segment ${index}`,
          `  created: ${segment.created}`,
          `  valid  : ${segment.valid}`,
          `  format : ${segment.format}`,
          ...counts(segment),
        ])
      : []),
    ...(shows('-p') || shows('-f')
      ? partitions.map((partition, index) => [
          `Partition ${index}`,
          `  node   : ${partition.node}`,
          ...counts(partition),
          ...(shows('-f') ? ['  files  :', ...filesIn(index)] : []),
        ])
      : []),
    ['Columns:', ...columnLines],
    ['Totals:', ...counts(description)],
    ...(shows('-s') ? [['Schema:', description.schemaText.trimEnd()]] : []),
    ...(shows('-c') ? [['Configuration:', description.config.trimEnd()]] : []),
  ];
  return `${sections.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}
