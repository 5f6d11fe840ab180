import { jobError, suggest } from '../engine/index.ts';
import { main } from './main.ts';
import { commands } from './orchadmin/commands.ts';
import { parseArguments, usageOf } from './single-dash.ts';

const HELP = ['-help', '--help', '-h', 'help'];

function commandNamed(name: string) {
  const command = commands.find(({ names }) => names.includes(name));
  if (command) return command;
  throw jobError(`orchadmin has no command ${name}`, {
    hint: suggest(
      name,
      commands.flatMap(({ names }) => names),
    ),
  });
}

export default main({ job: 1, run: 1 }, async (signal) => {
  const [name, ...args] = process.argv.slice(2);
  if (name === undefined)
    throw jobError('orchadmin needs a command', { hint: 'orchadmin -help lists them.' });
  if (HELP.includes(name))
    return void process.stdout.write(
      (args.length > 0 ? args.map(commandNamed) : commands)
        .map((command) => usageOf('orchadmin', command))
        .join('\n'),
    );
  const command = commandNamed(name);
  if (args.length === 1 && HELP.slice(0, 2).includes(args[0]))
    return void process.stdout.write(usageOf('orchadmin', command));
  await command.run(parseArguments('orchadmin', command, args), signal);
});
