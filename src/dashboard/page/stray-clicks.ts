// Cards move as runs change. A click that was meant for one button must not reach the one that took its place.

const REACTION_MS = 1000;

/** What the person last moved the mouse onto, and where. */
let aim: { target: Node; x: number; y: number } | undefined;
/** When the element under the pointer last changed, whichever of the two moved. */
let enteredAt = 0;

export function watchPointer(): void {
  addEventListener('pointermove', ({ target, screenX: x, screenY: y }) => {
    if (target instanceof Node && (x !== aim?.x || y !== aim.y)) aim = { target, x, y };
  });
  addEventListener('pointerover', ({ timeStamp }) => (enteredAt = timeStamp));
  // Scrolling brings a button under the pointer on purpose.
  addEventListener('wheel', () => (aim = undefined), { passive: true });
}

/** True for the second half of a double click, and for a click on a button that has just slid under a resting mouse. */
export function isStray(click: MouseEvent): boolean {
  if (click.detail > 1) return true;
  const isMouse = click instanceof PointerEvent && click.pointerType === 'mouse';
  const wasAimed = !aim || (click.currentTarget as Node).contains(aim.target);
  return isMouse && !wasAimed && click.timeStamp - enteredAt < REACTION_MS;
}
