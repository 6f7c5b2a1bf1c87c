const STARTS_AS_CHECK =
  /^\W*(verify|confirm|double-check|checkpoint|ensure (that )?all|(final|full|manual) (verification|validation|checks?|checkpoint)|(re-?)?run\b.{0,60}\b(tests?|suite|checks))\b/;
const CHANGES = /\b(add|create|implement|write|update|remove|document|documentation|docs)\b/;

const CHECKING = /^(verification|validation|validate|checks?|qa|review|smoke|final|manual)$/;
const ITS_SCOPE =
  /^(full|automated|overall|e2e|end|to|integration|regression|acceptance|criteria|sanity|and|all|the|everything|tests?|testing|suite|build|lint|quality|code|pass|run)$/;

/** Whether a task's title asks for no change. "Add input validation" and "Email verification" do ask for one. */
export function onlyVerifies(title: string): boolean {
  const text = title.toLowerCase().replace(/\([^()]*\)/g, '');
  if (STARTS_AS_CHECK.test(text)) return !CHANGES.test(text);
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? [];
  return (
    words.some((word) => CHECKING.test(word)) &&
    words.every((word) => CHECKING.test(word) || ITS_SCOPE.test(word))
  );
}
