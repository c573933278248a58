// Missing from the DOM types of Debian 12's TypeScript.
declare const DecompressionStream: new (format: string) => TransformStream<Uint8Array, Uint8Array>;
