import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../src/pricing.js';

test('an order costs the price times the quantity', () => {
  assert.equal(total(450, 2), 900);
});
