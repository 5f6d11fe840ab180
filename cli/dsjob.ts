import { asRestageError } from '../engine/index.ts';
import { CODES, Refusal } from './dsjob/codes.ts';
import { infoCommands } from './dsjob/info.ts';
import { DETACHED, serveParent } from './dsjob/launch.ts';
import { logCommands } from './dsjob/log.ts';
import { reportCommand } from './dsjob/report.ts';
import { runCommands } from './dsjob/run.ts';
import { main } from './main.ts';
import { type Arguments, type DashCommand, parseArguments, usageOf } from './single-dash.ts';

const commands = [...runCommands, ...infoCommands, ...logCommands, reportCommand];
const LOGON_OPTIONS = ['-url', '-domain', '-user', '-password', '-server', '-authfile', '-file'];
const REFUSED = 255;

function withoutLogon([option, ...rest]: string[]): string[] {
  if (!LOGON_OPTIONS.includes(option)) return [option, ...rest];
  const next = option === '-file' ? rest.findIndex((arg) => arg.startsWith('-')) : 1;
  return withoutLogon(rest.slice(next));
}

function argumentsOf(command: DashCommand, args: string[]): Arguments {
  try {
    return parseArguments('dsjob', command, args);
  } catch (error) {
    throw new Refusal(
      'USAGE',
      `Invalid arguments: dsjob ${command.names[0]}`,
      asRestageError(error).message,
      usageOf('dsjob', command).trimEnd(),
    );
  }
}

async function dispatch([name, ...rest]: string[], signal: AbortSignal): Promise<void> {
  if (name === '-help' || name === '--help')
    return void process.stdout.write(commands.map((command) => usageOf('dsjob', command)).join('\n'));
  const command = commands.find(({ names }) => names.includes(name));
  if (!command)
    throw new Refusal('USAGE', 'Invalid/unknown primary command switch.', 'dsjob -help lists them.');
  const args = argumentsOf(command, rest);
  // This takes the password and the parameters out of what ps shows.
  process.title = ['dsjob', name, ...args.operands].join(' ');
  await command.run(args, signal);
}

export default main({ job: REFUSED, run: REFUSED }, async (signal) => {
  if (process.argv[2] === DETACHED && process.send) return serveParent(signal);
  try {
    await dispatch(withoutLogon(process.argv.slice(2)), signal);
    process.stderr.write(`\nStatus code = ${process.exitCode ?? 0}\n`);
  } catch (error) {
    const { reason, message } =
      error instanceof Refusal ? error : new Refusal('REPERROR', asRestageError(error).message);
    const name = reason === 'REPERROR' || reason === 'BADSTATE' ? ` DSJE_${reason}` : '';
    process.stderr.write(`${message}\n\nStatus code = ${CODES[reason]}${name}\n`);
    process.exitCode = REFUSED;
  }
});
