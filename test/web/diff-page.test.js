import { rmSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Project, range, text } from '../support/project.js';

describe('diff --html', () => {
  const FILES = {
    'old.csv': 'ID,A,A_OLD,AT\n1,王,x,1\n2,b,x,1\n3,c,x,1\n4,d,x,1\n',
    'new.csv': 'ID,A,A_OLD,AT\n1,<script>,x,2\n2,b,y\0,2\n3,c,x,2\n5,e,x,2\n',
  };
  const diff = (project, ...more) => project.restage('diff', 'old.csv', 'new.csv', '--key', 'ID', ...more);
  const changesIn = (html) =>
    [...html.matchAll(/<del>(.*?)<\/del><mark>(.*?)<\/mark>/g)].map((found) => found.slice(1));
  const factsIn = (html) =>
    /<dl.*<\/dl>/
      .exec(html)[0]
      .replace(/(<.*?>)+/g, ' ')
      .trim();

  test('marks the changed cells, and leaves --out and --exit-code as they are', () => {
    const project = new Project(FILES);
    const flags = ['--ignore', 'AT', '--keep', 'A', '--unchanged', '=', '--exit-code'];
    expect(diff(project, ...flags, '--html', 'page.html', '--out', 'with.csv')).toMatchObject({
      status: 1,
      stdout: '',
    });
    diff(project, ...flags, '--out', 'without.csv');
    expect(project.rows('with.csv')).toEqual(project.rows('without.csv'));
    const html = project.read('page.html');
    expect(changesIn(html)).toEqual([
      ['王', '&lt;script>'],
      ['x', 'y␀'],
    ]);
    expect(factsIn(html)).toBe('Updated 2 Inserted 1 Deleted 1 Unchanged 1 Key ID Ignored AT');
    expect(html).not.toMatch(/<script|<link|url\(|@import| src=/);
  });

  test.each([4, 200_000])('does not count dropped duplicates as unchanged, among %i rows', (count) => {
    const rows = range(count, (id) => `${id},${'x'.repeat(40)}`);
    const project = new Project({
      'old.csv': text(['ID,A', ...rows, rows[0], '1,b']),
      'new.csv': text(['ID,A', ...rows, rows[0], '1,c', '2,d', '-1,e', '-1,f']),
    });
    const { stderr } = diff(project, '--duplicates', 'first', '--html', 'page.html');
    const unchanged = count.toLocaleString('en');
    expect(stderr).toContain(`1 inserted, 0 updated, 0 deleted, ${unchanged} unchanged`);
    expect(factsIn(project.read('page.html'))).toContain(`Unchanged ${unchanged} `);
  });

  test('shows the first rows of each kind on any number of threads, and says how many there are', () => {
    const file = (first, value) =>
      text(['ID,A', ...range(60_000, (id) => `${first + id},${value}${first + id}${' x'.repeat(20)}`)]);
    const project = new Project({ 'old.csv': file(0, 'a'), 'new.csv': file(5, 'b') });
    expect(diff(project, '--html', 'page.html', '--nodes', '3')).toMatchObject({ status: 0, stdout: '' });
    const html = project.read('page.html');
    expect(changesIn(html).map(([, now]) => now.split(' ')[0])).toEqual(range(1000, (id) => `b${id + 5}`));
    expect(html).toContain('Only the first 1,000 of 59,995 rows');
    expect(html.match(/class="flag bad"/g)).toHaveLength(5);
  });

  test.each([
    ['old.csv', FILES['new.csv'], [], 'Updated 0 Inserted 0 Deleted 0 Unchanged 4'],
    ['old.csv', null, ['--first-load'], 'Updated 0 Inserted 4'],
    ['new.csv', '', ['--max-deletes', '100%'], 'Updated 0 Inserted 0 Deleted 4'],
    ['old.csv', 'ID,A\n1,a\n', ['--drift', 'common'], 'Updated 1 Inserted 3'],
  ])('counts right with another %s (%#)', (name, content, flags, facts) => {
    const project = new Project({ ...FILES, [name]: content });
    if (content === null) rmSync(project.path(name));
    expect(diff(project, '--html', 'page.html', ...flags).status).toBe(0);
    expect(factsIn(project.read('page.html'))).toContain(facts);
  });

  test('overwrites no input, and leaves the old page after a failure', () => {
    const project = new Project({
      ...FILES,
      'page.html': 'kept',
      'in.schema': 'record (ID: string; A: string; A_OLD: string; AT: string;)',
    });
    symlinkSync('old.csv', project.path('link.html'));
    for (const flags of [
      ['--html', 'new.csv'],
      ['--html', 'link.html'],
      ['--out', './old.csv'],
      ['--html', 'in.schema', '--schema', 'in.schema'],
    ])
      expect(diff(project, ...flags).stderr).toContain('the diff reads this file');
    expect(diff(project, '--html', 'both', '--out', 'both').stderr).toContain('cannot go to one file');
    expect(diff(project, '--html', '.').stderr).toContain('ordinary file');
    expect(diff(project, '--html', 'page.html', '--out', 'out.csv', '--max-deletes', '0').status).toBe(1);
    expect(['old.csv', 'new.csv', 'page.html'].map((name) => project.read(name))).toEqual([
      ...Object.values(FILES),
      'kept',
    ]);
    expect(project.has('out.csv')).toBe(false);
  });
});
