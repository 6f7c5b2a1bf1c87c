// The controls that change something, and the drafts that they keep.
import type { ComponentChildren, JSX, Ref } from 'preact';
import { useId, useState } from 'preact/hooks';
import { isStray } from './stray-clicks.ts';

interface ButtonProps {
  onPress: () => unknown;
  disabled?: boolean;
  /** Asked first. */
  confirmation?: string;
  label?: string;
  class?: string;
  children: ComponentChildren;
}

/** Uses `aria-disabled`, because `disabled` would drop the keyboard focus. */
export function ActionButton({ onPress, disabled, confirmation, label, ...rest }: ButtonProps): JSX.Element {
  const press = (click: MouseEvent) => {
    if (!disabled && !isStray(click) && (!confirmation || confirm(confirmation))) onPress();
  };
  return <button type="button" aria-label={label} aria-disabled={disabled} onClick={press} {...rest} />;
}

interface TextBoxProps {
  label: string;
  /** The button's label. */
  verb: string;
  text: string;
  disabled: boolean;
  onChange: (text: string) => void;
  onSubmit: () => unknown;
  rows?: number;
  inputRef?: Ref<HTMLTextAreaElement>;
  /** More fields, beside the button. */
  children?: ComponentChildren;
}

export function TextBox(props: TextBoxProps): JSX.Element {
  const { label, verb, text, onChange, onSubmit, rows = 1, inputRef, children } = props;
  const id = useId();
  const disabled = props.disabled || text.trim() === '';
  const onKeyDown = ({ key, ctrlKey, metaKey }: KeyboardEvent) => {
    if (key === 'Enter' && (ctrlKey || metaKey) && !disabled) onSubmit();
  };
  return (
    <div class={rows > 1 ? 'text-box tall' : 'text-box'}>
      <label for={id}>{label}</label>
      <textarea
        id={id}
        ref={inputRef}
        rows={rows}
        placeholder="Ctrl+Enter sends it"
        value={text}
        onInput={(event) => onChange(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {children}
      <ActionButton class="primary" disabled={disabled} onPress={onSubmit}>
        {verb}
      </ActionButton>
    </div>
  );
}

/** State that outlasts a reload and a visit to another page, for as long as the tab is open. */
export function useDraft<T>(key: string, empty: T): [T, (change: (draft: T) => T) => void] {
  const read = () => (JSON.parse(sessionStorage.getItem(key) ?? 'null') as T | null) ?? empty;
  const [draft, setDraft] = useState(read);
  const update = (change: (draft: T) => T) => {
    const changed = change(read());
    sessionStorage.setItem(key, JSON.stringify(changed));
    setDraft(changed);
  };
  return [draft, update];
}
