// The results of `restage test`, in the XML that CI servers read.
import { h, type VNode } from 'preact';
import { showPath, type TestResult } from '../../engine/index.ts';
import { asXml } from './xml.ts';

const totalsOf = (results: TestResult[]) => ({
  tests: results.length,
  failures: results.filter(({ status }) => status === 'failed').length,
  errors: results.filter(({ status }) => status === 'broken').length,
  time: results.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3),
});

function testCase({ file, line, name, status, seconds, message }: TestResult): VNode {
  const fault =
    message !== undefined &&
    h(status === 'broken' ? 'error' : 'failure', { message: message.split('\n')[0] }, message);
  return h(
    'testcase',
    { name, classname: showPath(file), file: showPath(file), line, time: seconds.toFixed(3) },
    fault,
  ) as VNode;
}

export function junitXml(results: TestResult[]): string {
  const suites = [...new Set(results.map(({ file }) => file))].map((file) => {
    const own = results.filter((result) => result.file === file);
    return h('testsuite', { name: showPath(file), ...totalsOf(own) }, own.map(testCase));
  });
  return `<?xml version="1.0" encoding="UTF-8"?>\n${asXml(h('testsuites', totalsOf(results), suites) as VNode)}`;
}
