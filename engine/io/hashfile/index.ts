import { unionAll } from '../../logical/project.ts';
import { withoutRows } from '../files/find.ts';
import { defineFormat } from '../kind.ts';
import { planHashedRead } from './read.ts';

/** The stage `hashfile` writes them. */
export const hashedFiles = defineFormat({
  name: 'hashfile',
  title: 'a hashed file',
  isLocal: true,
  readOptions: {},
  writeOptions: {},
  read(io, files, declared) {
    const paths = files.map(({ path }) => path);
    return withoutRows(
      unionAll(
        io,
        paths.map((path) => planHashedRead(io, path, declared)),
        paths,
      ),
    );
  },
});
