// What image.ts needs of each file format.

export interface ImageHeader {
  width: number;
  height: number;
  /** 1 is grey, 2 grey and alpha, 3 RGB, and 4 RGBA. */
  channels: number;
}

export interface Decoder {
  name: string;
  /** The bytes that every such file starts with, as Latin-1 text. */
  signature: string;
  /** The channel counts that a caller may ask for. 0 is the file's own. */
  channelChoices: number[];
  /** Decodes no pixel, so it is quick for an image of any size. */
  readHeader(file: Buffer): ImageHeader;
  /** Gives four bytes per pixel, RGBA. */
  readPixels(file: Buffer): ArrayLike<number>;
}
