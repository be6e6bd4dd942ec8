const plain = new Intl.NumberFormat('en', {maximumFractionDigits: 1});

export const number = value => plain.format(value);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const weight = value => value.toFixed(3).replace('-', '−');
export const percent = (part, whole) => whole > 0 ? `${Math.floor(100 * part / whole)}%` : '–';
export const capital = text => text[0].toUpperCase() + text.slice(1);
export const words = code => code.replaceAll(/[_-]/g, ' ');

export function gigabytes(gb) {
  const units = ['GB', 'TB', 'PB'];
  while (gb >= 1024 && units.length > 1) {
    gb /= 1024;
    units.shift();
  }
  return `${number(gb)} ${units[0]}`;
}

export const megabytes = mb => mb > 0 && mb < 1024 ? `${number(mb)} MB` : gigabytes(mb / 1024);

// time leaves out the date if it is today's.
export function time(at) {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, {dateStyle: today ? undefined : 'medium', timeStyle: 'medium', hourCycle: 'h23'});
}
