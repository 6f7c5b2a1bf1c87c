/** A file's text, embedded by the bundler. */
declare module '*?raw' {
  const text: string;
  export default text;
}

/** A script with its imports, bundled for a browser and embedded likewise. */
declare module '*?browser' {
  const script: string;
  export default script;
}

/** A program with its imports, bundled for Node as CommonJS and embedded likewise. */
declare module '*?node' {
  const script: string;
  export default script;
}
