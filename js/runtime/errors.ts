/** The text of anything that was thrown. */
export function messageOf(error: unknown): string {
  return String((error as Error | undefined)?.message ?? error);
}
