/** The price of an order, in cents. */
export function total(cents, quantity) {
  return cents * quantity;
}
