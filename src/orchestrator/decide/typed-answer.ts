// What one line of typed text means as an answer. A front end with buttons or flags makes an `Answer` itself.
import { KtrdrError } from '../../system/errors.ts';
import { type Answer, choicesOf, type Escalation } from '../record/run.ts';

/** For the orchestrator's own options only. To an agent's question, "yes" means yes. */
const SYNONYMS = new Map([
  ['start over', 'start-over'],
  ['y', 'approve'],
  ['yes', 'approve'],
  ['n', 'reject'],
  ['no', 'reject'],
]);

/** An `Answer` stands. Text is the first that fits: an option's name, `stop`, an option's number, the person's own words. */
export function readAnswer(typed: Answer | string, escalation: Escalation | undefined): Answer {
  if (typeof typed !== 'string') return validAnswer(typed);
  const text = typed.trim();
  const words = text.toLowerCase();
  const choices = escalation ? choicesOf(escalation).map(({ answer }) => answer) : [];
  const synonym = escalation?.kind === 'question' ? undefined : SYNONYMS.get(words);
  const named =
    choices.find((choice) => choice === text) ??
    choices.find((choice) => choice.toLowerCase() === words || choice === synonym);
  if (named !== undefined) return { option: named };
  // Where it isn't on offer, it must be refused rather than passed on as advice.
  if (words === 'accept' && escalation?.kind === 'failure') return { option: words };
  if (words === 'stop') return { giveUp: true };

  const number = /^\d+$/.test(text) ? Number(text) : 0;
  if (!escalation || number < 1 || number > numberedOptions(escalation)) return { text };
  const option = choices[number - 1];
  return option === undefined ? { giveUp: true } : { option };
}

/** A JavaScript caller's `{ giveUp: false }` must not end a run. */
function validAnswer(answer: Answer): Answer {
  const [[key, value] = [], ...others] = Object.entries(answer);
  const isValid =
    key === 'giveUp' ? value === true : (key === 'option' || key === 'text') && typeof value === 'string';
  if (isValid && others.length === 0) return answer;
  throw new KtrdrError('answer-invalid', `${JSON.stringify(answer)} is not an answer`, {
    hint: 'Pass one of { option }, { text } and { giveUp: true }.',
  });
}

/** How many of the options, counted from the first, can be chosen by their number. */
export function numberedOptions(escalation: Escalation): number {
  const { kind, options } = escalation;
  // Beside the options 4, 8 and 16, a 2 means two.
  if (options.some(({ answer }) => /^[^\p{L}]*\d/u.test(answer))) return 0;
  // "How many?" may be answered "3", which must never be read as the third option, to give up.
  return kind === 'question' ? choicesOf(escalation).length : options.length;
}
