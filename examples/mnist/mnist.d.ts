declare module 'mnist' {
  /** One entry per digit. */
  const digits: {length: number; get(index: number): number[]}[];
  export default digits;
}
