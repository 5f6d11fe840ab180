// The bits of Markdown that the generated parts of the manual are made of.
export const code = (text) => (text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``);
export const fenced = (language, text) => `\`\`\`${language}\n${text}\n\`\`\``;
export const blocks = (...all) => all.flat(Infinity).join('\n\n');

export function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}
