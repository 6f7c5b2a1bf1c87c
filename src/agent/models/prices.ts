import type { ModelPrice } from '@pydantic/genai-prices';
import type { TokenPrices } from '../../project/settings.ts';
import type { ModelApi, Usage } from './model-api.ts';

/** A call's cost in US dollars. */
export type Tariff = (usage: Usage) => number;

// The pinned agents' models that are newer than the price list. An entry is used only while the list lacks it.
const SAME_PRICE_AS = new Map([
  ['claude-opus-5-6', 'claude-opus-5-5'],
  ['claude-sonnet-5-6', 'claude-sonnet-5-5'],
  ['gpt-6.2-sol', 'gpt-6.1-sol'],
]);
const longContext = (base: number, factor: number) => ({
  base,
  tiers: [{ start: 272_000, price: base * factor }],
});
const ASTRA: ModelPrice = {
  input_mtok: longContext(8, 2),
  cache_read_mtok: longContext(0.4, 2),
  cache_write_mtok: longContext(10, 2),
  output_mtok: longContext(40, 1.5),
};
const UNLISTED = new Map([
  ['gpt-6.2-astra', ASTRA],
  ['gpt-6.3-astra', ASTRA],
]);

/** The user's own price for the model, or else its maker's list price. Undefined if neither is known. */
export async function tariffFor(
  api: ModelApi,
  model: string,
  own: Readonly<Record<string, TokenPrices>>,
): Promise<Tariff | undefined> {
  const prices = Object.hasOwn(own, model) ? own[model] : undefined;
  if (prices) {
    const { input, output, cacheRead = input, cacheWrite = input } = prices;
    return (used) =>
      (used.input * input +
        used.output * output +
        used.cacheRead * cacheRead +
        used.cacheWrite * cacheWrite) /
      1e6;
  }

  // It takes 80 ms to load, and most commands never call a model.
  const { calcPrice } = await import('@pydantic/genai-prices');
  const listed = (name = '') => calcPrice({}, name, { providerId: api.id })?.model_price;
  const price = listed(model) ?? listed(SAME_PRICE_AS.get(model)) ?? UNLISTED.get(model);
  if (!price) return undefined;
  const models = [{ id: 'model', match: { equals: 'model' }, prices: price }];
  const provider = { id: api.id, name: api.id, api_pattern: '', models };
  return (used) => calcPrice(inUnitsOfList(used), 'model', { provider })?.total_price ?? 0;
}

function inUnitsOfList({ input, output, cacheRead, cacheWrite, cacheWriteHour, webSearches }: Usage) {
  return {
    input_tokens: input + cacheRead + cacheWrite,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
    cache_write_1h_tokens: Math.min(cacheWriteHour, cacheWrite),
    output_tokens: output,
    web_searches: webSearches,
  };
}
