import { execFileSync } from 'node:child_process';

/** Tests import the source, but the kernels, the pool's threads and the commands come from dist/. */
export default function build() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
