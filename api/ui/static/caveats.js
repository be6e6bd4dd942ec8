import {name, notice} from './dom.js';
import {capital} from './format.js';

// caveats tells what an answer of capacity or headroom has left open.
export const caveats = ({delegated = [], warnings = []}) => [
  delegated.map(left => notice('warn', 'Left to Nova: ', name(left.name), ': ', left.why)),
  warnings.map(warning => notice('warn', capital(warning))),
];
