import { render } from 'preact';
import { App } from './app.tsx';
import { keepToken } from './client.ts';

keepToken();
// Pasting a new dashboard's URL over the old one's changes only the fragment, which loads nothing.
addEventListener('hashchange', keepToken);
render(<App />, document.body);
